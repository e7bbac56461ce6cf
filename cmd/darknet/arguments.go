package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/darknet/darknet/internal/catalogue"
	"github.com/darknet/darknet/internal/outfile"
)

// arguments are a command's positional arguments, sorted by their endings.
type arguments struct {
	cfg, weights, data, names string
	inputs                    []string // all the others, in order
}

// The kinds of argument, as the help names them.
const (
	kindCfg     = "CFG"
	kindWeights = "WEIGHTS"
	kindData    = "DATA"
	kindNames   = "NAMES"
	kindModel   = "MODEL"
	kindInput   = "INPUT"
)

var endings = map[string]*regexp.Regexp{
	kindCfg:     regexp.MustCompile(`(?i)\.cfg$`),
	kindWeights: regexp.MustCompile(`(?i)\.(weights|backup|conv\.\d+)$`),
	kindData:    regexp.MustCompile(`(?i)\.(data|data\.txt|ya?ml|json)$`),
	kindNames:   regexp.MustCompile(`(?i)\.names$`),
	kindModel:   regexp.MustCompile(`(?i)\.(onnx|int8|pth?)$`), // PyTorch's, so that they are refused as models
}

var kindDescriptions = map[string]string{
	kindCfg:     "a .cfg file",
	kindWeights: "a .weights file",
	kindData:    "a .data file",
	kindNames:   "a .names file",
	kindInput:   "an image, a folder or a video",
}

var modelNames = catalogue.Names()

func (a *app) kindOf(arg string) string {
	if kind, placed := a.original.Kinds[arg]; placed {
		return kind
	}
	for kind, ending := range endings {
		if ending.MatchString(arg) {
			return kind
		}
	}
	if slices.Contains(modelNames, strings.ToLower(arg)) && !outfile.Exists(arg) {
		return kindModel
	}
	return kindInput
}

// parseArguments sorts args and holds them to a pattern such as "CFG [WEIGHTS] INPUT", which names
// the kinds that the command takes, the optional ones in brackets. A whole model stands for --model.
func (a *app) parseArguments(args []string, pattern string) (arguments, error) {
	var sorted arguments
	slots := map[string]*string{
		kindCfg: &sorted.cfg, kindWeights: &sorted.weights, kindData: &sorted.data, kindNames: &sorted.names,
	}
	words := strings.Fields(pattern)
	given := map[string]bool{}
	for _, arg := range args {
		kind := a.kindOf(arg)
		switch takesModel := a.model.command != nil; {
		case kind == kindModel && takesModel && a.model.value != "":
			return sorted, usagef("%s and %s both name a model: give only one", a.model.value, arg)
		case kind == kindModel && takesModel:
			a.model.value = arg
		case kind == kindInput && takesModel && a.model.command.Flag("data") != nil:
			return sorted, usagef("unexpected argument %q: a data set that no ending tells, such as a folder, goes after --data", arg)
		case !slices.Contains(words, kind) && !slices.Contains(words, "["+kind+"]"):
			return sorted, usagef("unexpected argument %q: this command takes %s, each known by its ending", arg, pattern)
		case kind == kindInput:
			sorted.inputs = append(sorted.inputs, arg)
		case given[kind]:
			return sorted, usagef("%s and %s are both %s: give only one", *slots[kind], arg, kindDescriptions[kind])
		default:
			*slots[kind] = arg
		}
		given[kind] = true
	}
	whole, err := a.chooseModel(&sorted)
	if err != nil {
		return sorted, err
	}
	given[kindCfg], given[kindWeights] = whole || sorted.cfg != "", sorted.weights != ""
	for _, word := range words {
		if !strings.HasPrefix(word, "[") && !given[word] {
			return sorted, a.missing(word)
		}
	}
	return sorted, nil
}

func (a *app) missing(kind string) error {
	if kind == kindCfg && a.model.command != nil && !a.original.Used {
		return usagef("%s is missing: give %s, or a whole model with --model", kind, kindDescriptions[kind])
	}
	return usagef("%s is missing: give %s", kind, kindDescriptions[kind])
}
