package main

import (
	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/results"
)

// newRecallCommand is the original's "detector recall". eval says more.
func newRecallCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "recall CFG WEIGHTS DATA", Hidden: true,
		Short:   "Count the objects that any box of a detector covers, whatever its class",
		Example: "  darknet recall obj.cfg obj.weights obj.data\n  darknet detector recall obj.data obj.cfg obj.weights",
		RunE: func(command *cobra.Command, args []string) (err error) {
			files, err := a.parseArguments(args, "CFG WEIGHTS DATA")
			if err != nil {
				return err
			}
			model, err := a.loadModel(files, a.options())
			if err != nil {
				return err
			}
			defer closeInto(&err, model)
			if !model.Network().IsDetector() {
				return usagef("%s is not a detector", files.cfg)
			}
			var r results.Recall
			_, err = model.Evaluate(command.Context(), files.data, darknet.EvalOptions{Each: func(image darknet.Outcome) {
				r.Add(image.Detections, image.Objects)
				if objects := float64(max(r.Objects, 1)); !a.json {
					a.printf("%5d %5d %5d\tRPs/Img: %.2f\tIOU: %.2f%%\tRecall:%.2f%%\n", r.Images-1, r.Found, r.Objects,
						float64(r.Proposals)/float64(r.Images), 100*r.Overlaps/objects, 100*float64(r.Found)/objects)
				}
			}})
			if err == nil && a.json {
				return a.printJSON(r)
			}
			return err
		},
	}
}
