package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// original is what a command line in the original Darknet's form asks for beyond our flags.
type original struct {
	// used asks for the original's output lines and file names.
	used bool
	// alexeyAB is set by a word or flag that only that fork knows.
	alexeyAB bool
	// namesOut is set by -out, which means another thing in each dialect.
	namesOut bool
	// demo is set by the two commands of that name, and noWindow by -dont_show.
	demo, noWindow bool
	// kinds tells the arguments by their place, as the original does, whatever their endings.
	kinds map[string]string
}

// originalCommand is one of the original's commands in terms of ours.
type originalCommand struct {
	ours     string // the command and its fixed flags
	places   string // the kinds of argument in order, the optional ones in brackets
	alexeyAB bool
	// noInput stands in for an INPUT that is left out.
	noInput string
}

var originalCommands = map[string]originalCommand{
	"classifier train":      {ours: "train", places: "DATA CFG [WEIGHTS]"},
	"classifier valid":      {ours: "eval", places: "DATA CFG WEIGHTS"},
	"classifier predict":    {ours: "classify", places: "DATA CFG WEIGHTS [INPUT]", noInput: "--paths-from-stdin"},
	"classifier demo":       {ours: "classify --camera=0", places: "DATA CFG WEIGHTS [INPUT]"},
	"detector demo":         {ours: "detect --camera=0", places: "DATA CFG WEIGHTS [INPUT]"},
	"detector train":        {ours: "train", places: "DATA CFG [WEIGHTS]"},
	"detector test":         {ours: "detect", places: "DATA CFG WEIGHTS [INPUT]", noInput: "--paths-from-stdin"},
	"detector map":          {ours: "eval", places: "DATA CFG WEIGHTS", alexeyAB: true},
	"detector valid":        {ours: "results", places: "DATA CFG WEIGHTS"},
	"detector calc_anchors": {ours: "anchors", places: "DATA", alexeyAB: true},
	"yolo test":             {ours: "detect --thresh=0.2 --nms=0.4", places: "CFG WEIGHTS [INPUT]", noInput: "--paths-from-stdin"},
}

// originalFlag is one of the original's flags, which have one dash.
type originalFlag struct {
	// ours is our flag, followed by the start of the value if there is one. It is empty for a flag
	// about windows, which we never open.
	ours     string
	alexeyAB bool
}

var originalFlags = map[string]originalFlag{
	"-i":                {ours: "--device=opencl:"},
	"-gpus":             {ours: "--device=opencl:"},
	"-nogpu":            {ours: "--device=host"},
	"-clear":            {ours: "--clear"},
	"-t":                {ours: "--top="},
	"-thresh":           {ours: "--thresh="},
	"-hier":             {ours: "--tree-thresh="},
	"-out":              {ours: "--out="},
	"-fullscreen":       {},
	"-map":              {ours: "--validate", alexeyAB: true},
	"-topk":             {ours: "--validate", alexeyAB: true},
	"-ext_output":       {ours: "--boxes", alexeyAB: true},
	"-letter_box":       {ours: "--letterbox", alexeyAB: true},
	"-save_labels":      {ours: "--save-labels", alexeyAB: true},
	"-iou_thresh":       {ours: "--iou=", alexeyAB: true},
	"-points":           {ours: "--points=", alexeyAB: true},
	"-num_of_clusters":  {ours: "--count=", alexeyAB: true},
	"-width":            {ours: "--width=", alexeyAB: true},
	"-height":           {ours: "--height=", alexeyAB: true},
	"-c":                {ours: "--camera="},
	"-prefix":           {ours: "--frame-prefix="},
	"-out_filename":     {ours: "--out=", alexeyAB: true},
	"-json_file_output": {ours: "--results=", alexeyAB: true},
	"-mjpeg_port":       {ours: "--view=", alexeyAB: true},
	"-time_limit_sec":   {ours: "--time-limit=", alexeyAB: true},
	"-benchmark":        {ours: "--only-rates", alexeyAB: true},
	"-dont_show":        {alexeyAB: true},
	"-show":             {alexeyAB: true},
	"-show_imgs":        {alexeyAB: true},
	"-dontuse_opencv":   {alexeyAB: true},
	"-benchmark_layers": {alexeyAB: true},
	// No command of ours has these, so they are taken with a warning.
	"-s":              {ours: "--none="},
	"-avg":            {ours: "--none="},
	"-w":              {ours: "--none="},
	"-fps":            {ours: "--none="},
	"-avgframes":      {ours: "--none=", alexeyAB: true},
	"-json_port":      {ours: "--none=", alexeyAB: true},
	"-http_post_host": {ours: "--none=", alexeyAB: true},
	"-dontdraw_bbox":  {ours: "--none", alexeyAB: true},
}

func (f originalFlag) takesValue() bool {
	return strings.HasSuffix(f.ours, "=") || strings.HasSuffix(f.ours, ":")
}

// commandLine is a command line with its flags, which may stand anywhere, set apart.
type commandLine struct {
	words, flags []string
	translated   [][2]string // each of the original's flags, and ours for it
	original
}

func splitCommandLine(root *cobra.Command, args []string) (commandLine, error) {
	var line commandLine
	for i := 0; i < len(args); i++ {
		arg := args[i]
		flag, isOriginal := originalFlags[arg]
		if arg == "-h" && slices.Contains(args, "-w") { // a camera's height, not a call for help
			flag, isOriginal = originalFlags["-w"]
		}
		hasValue := flag.takesValue() || wantsValue(root, arg)
		if hasValue && i+1 == len(args) {
			return line, usagef("%s needs a value", arg)
		}
		switch {
		case arg == "--":
			line.words = append(line.words, args[i+1:]...)
			return line, nil
		case isOriginal:
			line.used, line.alexeyAB = true, line.alexeyAB || flag.alexeyAB
			line.namesOut = line.namesOut || arg == "-out"
			line.noWindow = line.noWindow || arg == "-dont_show"
			if hasValue {
				i++
				flag.ours += args[i]
			}
			if flag.ours == "--device=opencl:-1" {
				flag.ours = "--device=host"
			}
			if flag.ours != "" {
				line.translated = append(line.translated, [2]string{arg, flag.ours})
			}
		case hasValue:
			i++
			line.flags = append(line.flags, arg, args[i])
		case len(arg) > 2 && arg[0] == '-' && arg[1] != '-':
			return line, usagef("unknown flag %s: ours have two dashes, and 'darknet help original' lists the original's", arg)
		case len(arg) > 1 && arg[0] == '-':
			line.flags = append(line.flags, arg)
		default:
			line.words = append(line.words, arg)
		}
	}
	return line, nil
}

// wantsValue reports whether arg is one of our flags, with its value in the next argument.
func wantsValue(root *cobra.Command, arg string) bool {
	name, long := strings.CutPrefix(arg, "--")
	return long && slices.ContainsFunc(root.Commands(), func(command *cobra.Command) bool {
		flag := command.Flag(name)
		return flag != nil && flag.NoOptDefVal == ""
	})
}

// translate turns a command line of the original Darknet into ours. It leaves ours as they are.
func (a *app) translate(root *cobra.Command, args []string) ([]string, error) {
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		return args, nil
	}
	line, err := splitCommandLine(root, args)
	if err != nil || len(line.words) == 0 {
		return args, err
	}
	ours, words := []string{line.words[0]}, line.words[1:]
	if choices := secondWords(ours[0]); choices != nil {
		if len(words) == 0 && (slices.Contains(line.flags, "--help") || slices.Contains(line.flags, "-h")) {
			return []string{"help", "original"}, nil
		}
		if len(words) == 0 || !slices.Contains(choices, words[0]) {
			return nil, usagef("%s is followed by one of: %s", ours[0], strings.Join(choices, ", "))
		}
		name := ours[0] + " " + words[0]
		words = words[1:]
		if ours, err = line.place(name, words); err != nil {
			return nil, err
		}
	}
	if !line.used {
		return args, nil
	}
	command, _, err := root.Find(ours[:1])
	if err != nil {
		return nil, usageError{err}
	}
	for _, flag := range line.translated {
		if name, _, _ := strings.Cut(flag[1][2:], "="); command.Flag(name) == nil {
			a.warn(flag[0] + " has no effect on this command")
		} else {
			ours = append(ours, flag[1])
		}
	}
	a.original = line.original
	return slices.Concat(ours, line.flags, []string{"--"}, words), nil
}

// place gives the arguments of one of the original's commands their kinds, and returns our command.
func (line *commandLine) place(name string, args []string) ([]string, error) {
	command := originalCommands[name]
	places := strings.Fields(command.places)
	required := len(places) - strings.Count(command.places, "[")
	if (len(args) < required || len(args) > len(places)) && !slices.Contains(line.flags, "--help") {
		return nil, usagef("%s takes %s", name, command.places)
	}
	line.used, line.alexeyAB = true, line.alexeyAB || command.alexeyAB
	line.demo = strings.HasSuffix(name, " demo")
	line.kinds = map[string]string{}
	for i := range min(len(args), len(places)) {
		line.kinds[args[i]] = strings.Trim(places[i], "[]")
	}
	ours := strings.Fields(command.ours)
	if command.noInput != "" && len(args) < len(places) {
		ours = append(ours, command.noInput)
	}
	return ours, nil
}

// secondWords lists what may follow a first word such as "detector".
func secondWords(first string) []string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(originalCommands)) {
		if second, ok := strings.CutPrefix(name, first+" "); ok {
			words = append(words, second)
		}
	}
	return words
}
