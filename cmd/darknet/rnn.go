package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/chars"
)

// textRun is one run of rnn.
type textRun struct {
	*app
	train darknet.TrainOptions
	file  string
	text  chars.Options
}

func newRNNCommand(a *app) *cobra.Command {
	r := &textRun{app: a}
	own := map[string][]string{"train": {"file", "steps", "out", "resume", "clear"}, "generate": {"prompt", "length", "temperature"}}
	command := &cobra.Command{
		Use:   "rnn {train CFG [WEIGHTS] | generate CFG WEIGHTS}",
		Short: "Train a recurrent network on a text, or let it write one",
		Long: `Train a recurrent network to predict a text's next byte, or let a trained one write.
The cfg has inputs=256, as many outputs, and for training time_steps.`,
		Example: `  darknet rnn train rnn.train.cfg --file shakespeare.txt
  darknet rnn generate rnn.cfg backup/rnn.train.weights --prompt ROMEO --length 500`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 || own[args[0]] == nil {
				return usagef("rnn is followed by train or generate")
			}
			for word, names := range own {
				if i := slices.IndexFunc(names, command.Flags().Changed); i >= 0 && word != args[0] {
					return usagef("--%s is for rnn %s", names[i], word)
				}
			}
			if args[0] == "train" {
				return r.learn(command.Context(), args[1:])
			}
			if !command.Flags().Changed("seed") {
				r.train.Seed = rand.Uint64()
			}
			return r.generate(command.Context(), args[1:])
		},
	}
	flags := command.Flags()
	flags.StringVar(&r.file, "file", "data/shakespeare.txt", "the text to train on")
	flags.IntVar(&r.train.Steps, "steps", 0, "stop training after so many steps")
	flags.StringVar(&r.train.Out, "out", "backup", "`folder` for the results of training")
	flags.BoolVar(&r.train.Resume, "resume", false, "go on from the checkpoint in that folder")
	flags.BoolVar(&r.train.Clear, "clear", false, "count the steps of WEIGHTS from 0 again")
	flags.Uint64Var(&r.train.Seed, "seed", 1, "decides the starting weights and the sampling; without it each text is another")
	flags.StringVar(&r.text.Prompt, "prompt", "\n\n", "the `text` that generate goes on from")
	flags.IntVar(&r.text.Length, "length", 1000, "`bytes` to generate")
	flags.Float64Var(&r.text.Temperature, "temperature", 0.7, "how freely to choose among the bytes; 0 takes the most probable")
	flags.StringArrayVar(&a.set, "set", nil, "override a `key=value` of the cfg's [net]; may be repeated")
	return command
}

func (r *textRun) learn(ctx context.Context, args []string) error {
	files, err := r.parseArguments(args, "CFG [WEIGHTS]")
	if err != nil {
		return err
	}
	if r.train.Steps < 0 {
		return usagef("--steps cannot be negative")
	}
	quiet := r.options()
	quiet.Device.Warn = nil // the run itself warns
	network, _, err := darknet.ReadNetwork(files.cfg, "", quiet)
	if err != nil {
		return err
	}
	symbols, err := chars.Symbols(network)
	if err != nil {
		return err
	}
	content, err := readText(r.file)
	if err != nil {
		return err
	}
	if r.train.Source, err = data.Text(content, symbols, network.TimeSteps); err != nil {
		return fmt.Errorf("%s: %w", r.file, err)
	}
	r.train.Options, r.train.Weights = r.options(), files.weights
	return r.app.train(ctx, files.cfg, r.train, "")
}

func readText(path string) ([]byte, error) {
	const most = 1 << 30
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, most+1))
	if len(content) > most {
		return nil, fmt.Errorf("%s has more than the %d bytes that a text may have", path, most)
	}
	return content, err
}

func (r *textRun) generate(ctx context.Context, args []string) (err error) {
	files, err := r.parseArguments(args, "CFG WEIGHTS")
	if err != nil {
		return err
	}
	if r.text.Length < 0 || !(r.text.Temperature >= 0) {
		return usagef("--length and --temperature cannot be negative")
	}
	options := r.options()
	options.ExpectedImages = len(r.text.Prompt) + r.text.Length
	model, err := darknet.Load(files.cfg, files.weights, options)
	if err != nil {
		return err
	}
	defer closeInto(&err, model)
	var whole strings.Builder
	stream := r.stdout
	if r.json {
		stream = &whole
	}
	r.text.Seed = r.train.Seed
	switch err := chars.Generate(ctx, stream, model, r.text); {
	case errors.Is(err, chars.ErrPrompt):
		return usageError{err}
	case err != nil:
		return err
	case r.json:
		return r.printJSON(map[string]string{"text": whole.String()})
	}
	r.printf("\n")
	return nil
}
