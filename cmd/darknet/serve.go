package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet/internal/catalogue"
	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/internal/outfile"
	"github.com/darknet/darknet/internal/text"
	"github.com/darknet/darknet/serve"
)

func newServeCommand(a *app) *cobra.Command {
	s := &serving{app: a}
	command := &cobra.Command{
		Use:   "serve [MODEL | CFG WEIGHTS] [DATA|NAMES]",
		Short: "Answer HTTP requests with a model",
		Long: `Serve a model over HTTP. POST an image to /detect or /classify for the command's JSON, or use the
Open Inference Protocol under /v2. The page at / takes a photo, and /metrics is for Prometheus.
Without a model it serves yolo-fastest. An address other than loopback needs a token, from
--token-file or $DARKNET_TOKEN.`,
		Example: `  darknet serve --model resnet50
  darknet serve yolov4-tiny.cfg yolov4-tiny.weights --listen :8000 --token-file token.txt
  curl --data-binary @dog.jpg localhost:8000/detect`,
		RunE: func(command *cobra.Command, args []string) error {
			files, err := a.parseArguments(args, "[CFG] [WEIGHTS] [DATA] [NAMES]")
			if err != nil {
				return err
			}
			if files.cfg == "" && files.weights == "" {
				files.weights = catalogue.DefaultDetector
			}
			if command.Flags().Changed("batch-delay") && s.BatchDelay == 0 {
				s.BatchDelay = 1 // to the library 0 means the default
			}
			return s.run(command.Context(), files)
		},
	}
	flags := command.Flags()
	flags.StringVar(&s.address, "listen", "127.0.0.1:8000", "the `address` to serve, as HOST:PORT or as a port of this machine")
	flags.StringVar(&s.tokenFile, "token-file", "", "`file` with the token that clients must give (default: $DARKNET_TOKEN)")
	flags.StringVar(&s.Name, "name", "", "the model's name under /v2 (default: its own, or its file's)")
	flags.Var(newShare(&s.Detect.Threshold, 0), "thresh", "probability that a box must pass (default: 0.25, or 0.5 in pjreddie's dialect)")
	flags.Var(newShare(&s.Detect.Overlap, 0.45), "nms", "the most that two boxes of one class may overlap")
	flags.BoolVar(&s.Detect.Letterbox, "letterbox", false, "keep an image's proportions where the dialect would stretch it")
	flags.IntVar(&s.Top, "top", 0, "how many classes to give (default: the .data file's top, else 5)")
	flags.IntVar(&s.MaxBatch, "max-batch", serve.DefaultMaxBatch, "the most images that run together; the model may take fewer")
	flags.DurationVar(&s.BatchDelay, "batch-delay", serve.DefaultBatchDelay, "the longest that an image waits for others to share its batch")
	s.MaxBody = serve.DefaultMaxBody
	flags.Var((*sizeFlag)(&s.MaxBody), "max-body", "the most bytes in a request, such as 10MB")
	flags.Int64Var(&s.MaxPixels, "max-pixels", serve.DefaultMaxPixels, "the most pixels in an image")
	flags.IntVar(&s.Queue, "queue", serve.DefaultQueue, "the most images in hand; further requests get 503")
	flags.DurationVar(&s.Timeout, "timeout", serve.DefaultTimeout, "how long a client may take to send a request, and to take an answer")
	addLabelsFlag(command, &s.labels)
	a.addModelFlags(command)
	return command
}

type serving struct {
	*app
	serve.Options
	address, tokenFile, labels string
}

func (s *serving) run(ctx context.Context, files arguments) (err error) {
	if s.MaxBatch < 1 || s.MaxBody < 1 || s.MaxPixels < 1 || s.Queue < 1 || s.Timeout <= 0 || s.Top < 0 || s.BatchDelay < 0 {
		return usagef("--max-batch, --max-body, --max-pixels, --queue and --timeout must be above 0, and --top and --batch-delay not below")
	}
	if err := s.readToken(); err != nil {
		return err
	}
	address, err := resolveAddress("--listen", s.address)
	if err != nil {
		return err
	}
	if err := s.CheckAddress(address); err != nil {
		return usagef("%v: give --token-file, or set DARKNET_TOKEN", err)
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // where it was never served

	options := s.options()
	if options.Labels, err = s.readLabels(s.labels, files.names, files.data); err != nil {
		return err
	}
	model, err := s.loadModel(files, options)
	if err != nil {
		return err
	}
	defer closeInto(&err, model)
	s.Name, s.Version, s.Top = cmp.Or(s.Name, modelName(files)), version(), cmp.Or(s.Top, s.defaultTop(files.data))
	s.Ready = func() {
		url := fmt.Sprintf("http://%v/", listener.Addr())
		if s.json {
			_ = s.printJSON(map[string]any{"name": s.Name, "url": url}) // clients are served all the same
		}
		s.notef("serving %s at %s", s.Name, url)
	}
	return serve.Run(ctx, listener, model, s.Options)
}

func (s *serving) readToken() error {
	if s.Token = strings.TrimSpace(os.Getenv("DARKNET_TOKEN")); s.tokenFile == "" {
		return nil
	}
	content, err := text.ReadFile(s.tokenFile, 4096)
	if s.Token = strings.TrimSpace(content); err == nil && (s.Token == "" || strings.ContainsAny(s.Token, "\r\n")) {
		return fmt.Errorf("%s must hold one line, the token", s.tokenFile)
	}
	return err
}

func modelName(files arguments) string {
	if files.cfg == "" && engine.IsModelName(files.weights) {
		return files.weights
	}
	return outfile.Stem(cmp.Or(files.cfg, files.weights))
}
