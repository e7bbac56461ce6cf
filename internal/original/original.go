// Package original turns the original Darknet's command lines into ours.
package original

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Request is what a command line in the original Darknet's form asks for beyond our flags.
type Request struct {
	// Used asks for the original's output lines and file names.
	Used bool
	// AlexeyAB is set by a word or flag that only that fork knows.
	AlexeyAB bool
	// NamesOut is set by -out, which means another thing in each dialect.
	NamesOut bool
	// Demo is set by the two commands of that name, and NoWindow by -dont_show.
	Demo, NoWindow bool
	// Kinds tells the arguments by their place, as the original does, whatever their endings.
	Kinds map[string]string
}

// commandLine is a command line with its flags, which may stand anywhere, set apart.
type commandLine struct {
	words, flags []string
	translated   [][2]string // each of the original's flags, and ours for it
	Request
}

func splitCommandLine(root *cobra.Command, args []string) (commandLine, error) {
	var line commandLine
	writesText, hasWidth := slices.Contains(args, "rnn"), slices.Contains(args, "-w")
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if !strings.HasPrefix(arg, "-") {
			line.words = append(line.words, arg)
			continue
		}
		if typed, value, joined := strings.Cut(arg, "="); usualSpelling(typed) != "" && ourFlag(root, typed) == nil {
			if arg = usualSpelling(typed); joined && !flags[arg].takesValue() {
				return line, fmt.Errorf("%s takes no value", typed)
			} else if joined {
				args = slices.Concat(args[:i], []string{arg, value}, args[i+1:])
			}
		}
		flag, isOriginal := flags[arg]
		if !isOriginal && writesText {
			flag, isOriginal = textFlags[arg]
		}
		if arg == "-h" && hasWidth { // a camera's height, not a call for help
			flag, isOriginal = flags["-w"]
		}
		hasValue := flag.takesValue() || wantsValue(root, arg)
		if hasValue && i+1 == len(args) {
			return line, fmt.Errorf("%s needs a value", arg)
		}
		switch {
		case arg == "--":
			line.words = append(line.words, args[i+1:]...)
			return line, nil
		case isOriginal:
			line.Used, line.AlexeyAB = true, line.AlexeyAB || flag.alexeyAB
			line.NamesOut = line.NamesOut || arg == "-out"
			line.NoWindow = line.NoWindow || arg == "-dont_show"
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
		case len(arg) > 2 && arg[1] != '-':
			return line, fmt.Errorf("unknown flag %s: ours have two dashes, and 'darknet help original' lists the original's", arg)
		case len(arg) > 1:
			line.flags = append(line.flags, arg)
		default:
			line.words = append(line.words, arg)
		}
	}
	return line, nil
}

// wantsValue reports whether arg is one of our flags, with its value in the next argument.
func wantsValue(root *cobra.Command, arg string) bool {
	return slices.ContainsFunc(ourFlag(root, arg), func(flag *pflag.Flag) bool { return flag.NoOptDefVal == "" })
}

// ourFlag returns what arg is in each command that has such a flag.
func ourFlag(root *cobra.Command, arg string) (found []*pflag.Flag) {
	name, long := strings.CutPrefix(arg, "--")
	for _, command := range root.Commands() {
		if flag := command.Flag(name); long && flag != nil {
			found = append(found, flag)
		}
	}
	return found
}

// Translate turns a command line of the original Darknet into ours. It leaves ours as they are.
func Translate(root *cobra.Command, args []string, warn func(string)) ([]string, Request, error) {
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		return args, Request{}, nil
	}
	line, err := splitCommandLine(root, args)
	if err != nil || len(line.words) == 0 {
		return args, Request{}, err
	}
	ours, words := []string{line.words[0]}, line.words[1:]
	if choices := secondWords(ours[0]); choices != nil {
		if len(words) == 0 && (slices.Contains(line.flags, "--help") || slices.Contains(line.flags, "-h")) {
			return []string{"help", "original"}, Request{}, nil
		}
		if len(words) == 0 || !slices.Contains(choices, words[0]) {
			return nil, Request{}, fmt.Errorf("%s is followed by one of: %s", ours[0], strings.Join(choices, ", "))
		}
		name := ours[0] + " " + words[0]
		words = words[1:]
		if ours, err = line.place(name, words); err != nil {
			return nil, Request{}, err
		}
	}
	if !line.Used {
		return args, Request{}, nil
	}
	command, _, err := root.Find(ours[:1])
	if err != nil {
		return nil, Request{}, err
	}
	for _, flag := range line.translated {
		if name, _, _ := strings.Cut(flag[1][2:], "="); command.Flag(name) == nil {
			warn(flag[0] + " has no effect on this command")
		} else {
			ours = append(ours, flag[1])
		}
	}
	return slices.Concat(ours, line.flags, []string{"--"}, words), line.Request, nil
}

// place gives the arguments of one of the original's commands their kinds, and returns our command.
func (line *commandLine) place(name string, args []string) ([]string, error) {
	command := commands[name]
	places := strings.Fields(command.places)
	required := len(places) - strings.Count(command.places, "[")
	if (len(args) < required || len(args) > len(places)) && !slices.Contains(line.flags, "--help") {
		return nil, fmt.Errorf("%s takes %s", name, command.places)
	}
	line.Used, line.AlexeyAB = true, line.AlexeyAB || command.alexeyAB
	line.Demo = strings.HasSuffix(name, " demo")
	line.Kinds = map[string]string{}
	for i := range min(len(args), len(places)) {
		line.Kinds[args[i]] = strings.Trim(places[i], "[]")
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
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		if second, ok := strings.CutPrefix(name, first+" "); ok {
			words = append(words, second)
		}
	}
	return words
}
