package main

import (
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet/internal/catalogue"
)

func newModelsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "models",
		Short: "List the pretrained models, or download one",
		Long: `List the pretrained models. --model NAME runs or fine-tunes one, and downloads it on first use
into the user's cache, or into $DARKNET_MODELS. The accuracies are those that their makers publish.`,
		Example: `  darknet models
  darknet models pull resnet50`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.listModels() },
	}
	command.AddCommand(&cobra.Command{
		Use:       "pull NAME...",
		Short:     "Download models now, for use without a network later",
		Example:   "  darknet models pull resnet50 yolo-fastest",
		Args:      cobra.MinimumNArgs(1),
		ValidArgs: modelNames,
		RunE:      func(command *cobra.Command, names []string) error { return a.pullModels(command.Context(), names) },
	})
	return command
}

type modelRow struct {
	Name     string   `json:"name"`
	Task     string   `json:"task"`
	Bytes    int64    `json:"bytes"`
	Cached   bool     `json:"cached"`
	Accuracy string   `json:"accuracy"`
	Licence  string   `json:"licence"`
	Source   string   `json:"source"`
	Files    []string `json:"files,omitempty"`
}

func newModelRow(m catalogue.Model, files []string) modelRow {
	return modelRow{m.Name, m.Task, m.Bytes(), m.Cached(), m.Accuracy, m.Licence, m.Source, files}
}

func (a *app) listModels() error {
	var rows []modelRow
	for _, model := range catalogue.Models {
		rows = append(rows, newModelRow(model, nil))
	}
	if a.json {
		return printEachJSON(a, rows)
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "name\ttask\tsize\tcached\taccuracy\tlicence\tsource")
	for _, r := range rows {
		cached := map[bool]string{true: "yes", false: "no"}[r.Cached]
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", r.Name, r.Task, formatBytes(r.Bytes), cached, r.Accuracy, r.Licence, r.Source)
	}
	return table.Flush()
}

func (a *app) pullModels(ctx context.Context, names []string) (err error) {
	models := make([]catalogue.Model, len(names))
	for i, name := range names {
		if models[i], err = catalogue.Find(name); err != nil {
			return usagef("%v", err)
		}
	}
	for _, model := range models {
		paths, err := a.pull(ctx, model)
		if err != nil {
			return err
		}
		if !a.json {
			a.printf("%s is at %s\n", model.Name, paths[0])
		} else if err := a.printJSON(newModelRow(model, paths)); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) pull(ctx context.Context, model catalogue.Model) ([]string, error) {
	meter := a.newMeter()
	defer meter.clear()
	return model.Pull(ctx, func(done, total int64) { meter.showDownload(model.Name, done, total) })
}
