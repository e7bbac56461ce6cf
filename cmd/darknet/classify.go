package main

import (
	"cmp"
	"fmt"
	"image"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/internal/pipeline"
)

func newClassifyCommand(a *app) *cobra.Command {
	c := &classifier{inference: inference{app: a}}
	command := &cobra.Command{
		Use:   "classify [MODEL | CFG WEIGHTS] [DATA|NAMES] INPUT...",
		Short: "Name what images show",
		Long: `Print the most probable classes of each input: an image, a folder, a glob, a .txt list,
a video, a stream's URL, camera:N, or - for standard input.
Without a model it uses the built-in model, which knows the ten classes of CIFAR-10.`,
		Example: `  darknet classify --model resnet50 photo.jpg
  darknet classify cfg/cifar.cfg backup/cifar.weights --top 1 --json photos/`,
		RunE: func(command *cobra.Command, args []string) (err error) {
			files, err := a.parseArguments(args, "[CFG] [WEIGHTS] [DATA] [NAMES] [INPUT]")
			if err != nil {
				return err
			}
			if c.top < 0 {
				return usagef("--top cannot be negative")
			}
			c.top = cmp.Or(c.top, a.defaultTop(files.data))
			if err := c.open(files); err != nil {
				return err
			}
			defer closeInto(&err, c.model)
			if c.plain = files.cfg == ""; files.weights == "" {
				a.notef("the built-in model knows only ten classes: %s. For a thousand, give --model resnet50", strings.Join(c.model.Labels(), ", "))
			}
			if err := c.drawInto(c.out); err != nil {
				return err
			}
			return c.runOnInputs(command.Context(), c.run)
		},
	}
	command.Flags().IntVar(&c.top, "top", 0, "how many classes to print (default: the .data file's top, else 5)")
	c.addFlags(command)
	return command
}

type classifier struct {
	inference
	top   int
	plain bool // the model is not given as the original takes one, so its format is not owed
}

type classified struct {
	*classifier
	predictions []darknet.Prediction
}

func (c *classifier) run(images []image.Image) ([]pipeline.Result, error) {
	predictions, err := c.model.ClassifyBatch(images, c.top)
	results := make([]pipeline.Result, len(predictions))
	for i := range results {
		results[i] = classified{c, predictions[i]}
	}
	return results, err
}

func (classified) Record(pipeline.Frame) error { return nil }

func (c classified) print(at pipeline.Progress) error {
	if c.json {
		return c.printJSON(struct {
			origin
			Predictions []darknet.Prediction `json:"predictions"`
		}{originOf(at.Frame), c.predictions})
	}
	var lines strings.Builder
	alexeyAB := c.model.Network().Dialect == compute.AlexeyAB && !c.plain
	if alexeyAB || len(c.job.Inputs) != 1 || at.Frame.InVideo {
		lines.WriteString(c.heading(at) + "\n")
	}
	for _, p := range c.predictions {
		if alexeyAB {
			fmt.Fprintf(&lines, "%s: %f\n", p.Label, p.Probability)
		} else {
			fmt.Fprintf(&lines, "%5.2f%%: %s\n", 100*p.Probability, p.Label)
		}
	}
	_, err := fmt.Fprint(c.stdout, lines.String())
	return err
}

func (c classified) Draw(canvas *image.RGBA) {
	lines := make([]string, len(c.predictions))
	for i, p := range c.predictions {
		lines[i] = fmt.Sprintf("%s %.0f%%", p.Label, 100*p.Probability)
	}
	detect.Painter{Font: c.font}.Caption(canvas, lines...)
}
