package main

import (
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/outfile"
	"github.com/darknet/darknet/robot/bag"
	"github.com/darknet/darknet/robot/grid"
	"github.com/darknet/darknet/robot/voxel"
)

type gridFlags struct {
	out, format, voxels string
	options             bag.MapOptions
	choice              bag.Choice
}

func newGridCommand(a *app) *cobra.Command {
	var f gridFlags
	command := &cobra.Command{
		Use:   "grid (BAG | LOG) --out MAP.yaml",
		Short: "Build an occupancy map from a ROS recording or a laser log",
		Long: `Build an occupancy map from a ROS recording (a .bag, .mcap or .db3 file, or a ROS 2
folder) or from a CARMEN laser log, plain or gzipped ("-" reads a log from standard input).

The poses are taken as true. The map is sized to fit, and written for ROS
map_server: MAP.yaml, and its picture beside it.`,
		Example: `  darknet grid tour.bag --out office.yaml
  darknet grid tour.mcap --topic /points --out office.yaml --resolution 0.1 --voxels office.bt
  darknet grid intel.log.gz --out intel.yaml --resolution 0.02 --format png`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return a.buildGrid(command, args[0], f) },
	}
	flags := command.Flags()
	flags.StringVar(&f.out, "out", "", "the map's YAML file")
	flags.StringVar(&f.format, "format", "pgm", "of the map's picture: pgm or png")
	flags.StringVar(&f.voxels, "voxels", "", "also write a 3D map for OctoMap, as `FILE.bt`")
	flags.Float64Var(&f.options.Resolution, "resolution", 0.05, "metres a cell")
	flags.Float64Var(&f.options.MaxRange, "max-range", 0, "take readings of so many metres or more as no return")
	flags.Float64Var(&f.options.ClearRange, "clear-range", 0, "metres that a beam with no return clears")
	flags.StringSliceVar(&f.choice.Topics, "topic", nil, "a recording's sensor to use; may be repeated")
	flags.StringVar(&f.choice.Frame, "frame", "", "the map's frame (default: map, or the root of tf)")
	flags.StringVar(&f.choice.Poses, "poses", "", "a `topic` of odometry or poses that moves the robot (default: tf, else the odometry)")
	flags.Float64Var(&f.options.MinHeight, "min-height", 0.1, "of the points that are obstacles")
	flags.Float64Var(&f.options.MaxHeight, "max-height", 2, "of the points that are obstacles")
	completeWith(command, "format", "pgm", "png")
	return command
}

func (f gridFlags) check() error {
	switch o := f.options; {
	case !isYAML(f.out):
		return usagef("--out must name the map's file, ending in .yaml")
	case f.format != "pgm" && f.format != "png":
		return usagef("unknown format %q: use pgm or png", f.format)
	case !(o.Resolution > 0 && o.MaxRange >= 0 && o.ClearRange >= 0):
		return usagef("--resolution must be more than 0 metres, and the ranges 0 or more")
	case !(o.MinHeight < o.MaxHeight):
		return usagef("--min-height (%v) must be less than --max-height (%v)", o.MinHeight, o.MaxHeight)
	case f.voxels != "" && !hasEnding(f.voxels, ".bt"):
		return usagef("--voxels must name a file that ends in .bt")
	}
	return nil
}

// prepareOutputs spares the input, and the metadata.yaml of a ROS 2 folder.
func (f gridFlags) prepareOutputs(input string) error {
	for _, out := range []string{f.out, withoutEnding(f.out) + "." + f.format, f.voxels} {
		if out == "" {
			continue
		}
		for _, spared := range []string{input, filepath.Join(input, "metadata.yaml")} {
			if err := outfile.Spare(out, spared); err != nil {
				return err
			}
		}
		if err := atomicfile.PrepareFolder(filepath.Dir(out)); err != nil {
			return err
		}
	}
	return nil
}

// madeMap is a map, and what it was made from.
type madeMap struct {
	*grid.Map
	scans int
	facts map[string]any
}

func (a *app) buildGrid(command *cobra.Command, input string, f gridFlags) error {
	if err := f.check(); err != nil {
		return err
	}
	if _, err := os.Stat(input); err != nil && input != "-" {
		return err
	}
	build, changed := a.mapRecording, command.Flags().Changed
	if input == "-" || !bag.Recognise(input) {
		build = a.mapLaserLog
		for _, name := range []string{"topic", "frame", "poses", "min-height", "max-height"} {
			if changed(name) {
				return usagef("--%s is for ROS recordings, and %s is none", name, input)
			}
		}
	}
	if err := f.prepareOutputs(input); err != nil {
		return err
	}
	device, err := a.openRobotDevice()
	if err != nil {
		return err
	}
	defer device.close()
	options := f.options
	if options.Grid = device.Options; !changed("min-height") && !changed("max-height") {
		options.MinHeight, options.MaxHeight = 0, 0
	}
	if f.voxels != "" {
		if options.Voxels, err = voxel.New(voxel.Options{Resolution: options.Resolution, Device: device.Device, Threads: device.Threads}); err != nil {
			return err
		}
		defer options.Voxels.Close()
	}
	start := time.Now()
	made, err := build(command.Context(), input, f, options)
	if err != nil {
		return err
	}
	took := time.Since(start)
	if err := made.Write(f.out, f.format); err != nil {
		return err
	}
	if f.voxels != "" {
		if err := atomicfile.Write(f.voxels, options.Voxels.WriteOctoMap); err != nil {
			return err
		}
	}
	return a.reportMap(made, f, options.Voxels, device.name, took)
}

func (a *app) reportMap(m madeMap, f gridFlags, voxels *voxel.Grid, device string, took time.Duration) error {
	var counts [3]int
	for _, state := range m.Cells {
		counts[state]++
	}
	facts := map[string]any{
		"map": f.out, "device": device, "scans": m.scans, "seconds": took.Seconds(),
		"width": m.Width, "height": m.Height, "resolution": m.Resolution, "origin": []float64{m.Origin.X, m.Origin.Y},
		"occupied": counts[grid.Occupied], "free": counts[grid.Free], "unknown": counts[grid.Unknown],
	}
	if maps.Copy(facts, m.facts); !a.json {
		a.printf("%s: %d x %d cells of %g m, %d occupied and %d free, from %d scans in %.2f s on %s\n",
			f.out, m.Width, m.Height, m.Resolution, counts[grid.Occupied], counts[grid.Free], m.scans, took.Seconds(), device)
	}
	if voxels != nil {
		free, occupied, err := voxels.Count()
		if err != nil {
			return err
		}
		if facts["voxels"], facts["occupied_voxels"], facts["free_voxels"] = f.voxels, occupied, free; !a.json {
			a.printf("%s: %d occupied and %d free voxels\n", f.voxels, occupied, free)
		}
	}
	if a.json {
		return a.printJSON(facts)
	}
	return nil
}
