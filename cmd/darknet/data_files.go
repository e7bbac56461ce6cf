package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/data/cifar"
	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/internal/outfile"
)

func addLabelsFlag(command *cobra.Command, labels *string) {
	command.Flags().StringVar(labels, "labels", "", "`file` of class names, one a line, or coco, voc or cifar")
}

// readLabels reads the first of the paths that is given: a list of names, a .data file, a data.yaml
// or the name of a built-in list. Without any it returns nil.
func (a *app) readLabels(paths ...string) ([]string, error) {
	i := slices.IndexFunc(paths, func(path string) bool { return path != "" })
	if i < 0 {
		return nil, nil
	}
	switch path := paths[i]; {
	case path == "coco":
		return detect.Names(80), nil
	case path == "voc":
		return detect.Names(20), nil
	case path == "cifar":
		return cifar.Labels(), nil
	case (path == "cfg/coco.data" || path == "cfg/voc.data") && !outfile.Exists(path):
		return nil, nil // the original's own files, whose names are built in
	case a.kindOf(path) == kindData && !isYAML(path):
		return data.ReadDataLabels(path)
	default:
		return data.ReadLabels(path)
	}
}

// dataKey returns a key of a .data file, or "" for any other data set. What is wrong with the file
// is reported when it is opened as a set.
func (a *app) dataKey(path, key string) string {
	if a.kindOf(path) != kindData || isYAML(path) {
		return ""
	}
	file, err := cfg.LoadData(path)
	if err != nil {
		return ""
	}
	return strings.ReplaceAll(strings.Trim(file.String(key, ""), `"`), `\`, "/")
}

// dataPath returns the data set that either an argument or --data names.
func dataPath(files arguments, flag string) (string, error) {
	if files.data != "" && flag != "" {
		return "", usagef("%s and --data %s both name a data set: give only one", files.data, flag)
	}
	return files.data + flag, nil
}

// defaultTop is a .data file's top. Without one it is 5, or for the original's commands 1.
func (a *app) defaultTop(dataPath string) int {
	if top, _ := strconv.Atoi(a.dataKey(dataPath, "top")); top > 0 {
		return top
	}
	if a.original.Used && dataPath != "" {
		return 1
	}
	return 5
}
