package original

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func FuzzCommandLine(f *testing.F) {
	f.Add("detector test a.data a.cfg a.weights -thresh .5 dog.jpg -dont_show --json")
	f.Add("-i -1 classifier predict a b c --DontShow -t=3 -- -x.jpg")
	f.Add("rnn generate a.cfg -seed text -len 5")
	f.Add("detect --out -i - -w 1 -h 2")
	root := &cobra.Command{Use: "darknet"}
	root.PersistentFlags().Bool("json", false, "")
	for _, name := range strings.Fields("train eval classify detect recall results anchors rnn") {
		command := &cobra.Command{Use: name}
		for _, flag := range strings.Fields("thresh out top device prompt") {
			command.Flags().String(flag, "", "")
		}
		root.AddCommand(command)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		ours, request, err := Translate(root, slices.Clone(args), func(string) {})
		if err != nil || slices.Equal(ours, []string{"help", "original"}) {
			return
		}
		if !request.Used && !slices.Equal(ours, args) {
			t.Errorf("our own %q became %q", args, ours)
		}
		for file := range request.Kinds {
			if !slices.Contains(ours[slices.Index(ours, "--")+1:], file) {
				t.Errorf("%q is no argument of %q", file, ours)
			}
		}
	})
}
