package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/darknet/darknet/robot/bag"
	_ "github.com/darknet/darknet/robot/bag/sqlite" // .db3 files
)

// flagFor names the flag that settles each part of a bag.Choice.
var flagFor = map[string]string{"Topics": "--topic, which may be repeated", "Frame": "--frame or --topic", "Poses": "--poses"}

func (a *app) mapRecording(ctx context.Context, path string, f gridFlags, options bag.MapOptions) (made madeMap, err error) {
	runtime.GC() // ends the start's grace, in which garbage piles up
	recording, err := bag.Open(ctx, path, a.warn)
	if err != nil {
		return made, err
	}
	defer closeInto(&err, recording)
	selection, err := recording.Choose(f.choice)
	if unclear, ok := errors.AsType[*bag.ChoiceError](err); ok {
		return made, fmt.Errorf("%w\nChoose with %s", err, flagFor[unclear.Field])
	} else if err != nil {
		return made, err
	}
	var topics []string
	for _, t := range selection.Topics {
		topics = append(topics, t.Name)
	}
	poses := "standing still"
	if selection.Poses != "" {
		poses = "with poses from " + selection.Poses
	}
	a.notef("reading %s in the frame %q, %s", strings.Join(topics, ", "), selection.Frame, poses)
	meter := a.newMeter()
	defer meter.clear()
	options.Progress = func(done, total int) {
		meter.show(int64(done), int64(total), func() string { return fmt.Sprintf("%d%% of the recording", 100*done/total) })
	}
	made.facts = map[string]any{"topics": topics, "frame": selection.Frame, "poses": selection.Poses}
	made.Map, made.scans, err = selection.Map(ctx, options)
	return made, err
}
