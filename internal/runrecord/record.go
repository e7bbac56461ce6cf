// Package runrecord holds a training run's NAME.yaml, from which its weights get their classes and names.
package runrecord

import (
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/internal/text"
)

// Record says how a run was made and what came of it.
type Record struct {
	Version      int      `yaml:"version"`
	Cfg          string   `yaml:"cfg"`
	Set          []string `yaml:"set,omitempty"`
	StartWeights string   `yaml:"start_weights,omitempty"`
	Data         string   `yaml:"data"`
	Examples     int      `yaml:"examples"`
	Batch        int      `yaml:"batch"`
	Seed         uint64   `yaml:"seed"`
	Dialect      string   `yaml:"dialect"`
	Device       string   `yaml:"device"`
	Kernels      string   `yaml:"kernels"`
	Precision    string   `yaml:"precision"`
	Decoder      string   `yaml:"jpeg_decoder,omitempty"`
	Labels       []string `yaml:"labels,flow"`

	// Beside lists the endings of the files that the run wrote from Settings and Labels.
	Beside []string `yaml:"beside,flow,omitempty"`

	Status string         `yaml:"status"`
	Result map[string]any `yaml:"result,omitempty"`
	// Settings is the cfg as it was used, so that the run can be repeated after the file has changed.
	Settings string `yaml:"settings"`
}

// Version is that of the records that are written.
const Version = 1

// The endings of the record's file, and of the two that a run saves beside it.
const (
	Ending      = ".yaml"
	CfgEnding   = ".cfg"
	NamesEnding = ".names"
)

// Stems returns what the other files of a run may be called, less their endings, the likeliest first.
func Stems(weightsPath string) []string {
	stems := []string{strings.TrimSuffix(weightsPath, filepath.Ext(weightsPath))}
	step := stems[0][len(strings.TrimRight(stems[0], "0123456789")):] // of a snapshot
	for _, suffix := range []string{"_best", "_last", "_final", "_" + step} {
		if stem, found := strings.CutSuffix(stems[0], suffix); found {
			stems = append(stems, stem)
		}
	}
	return stems
}

// Wrote reports whether the file beside the record with this ending is the run's own.
func (r Record) Wrote(ending string) bool { return slices.Contains(r.Beside, ending) }

// Text returns the content of a file beside the record: the names, or the cfg as it was used, with its dialect stated.
func (r Record) Text(ending string) string {
	if ending == NamesEnding {
		return strings.Join(r.Labels, "\n") + "\n"
	}
	file, err := cfg.Parse(r.Cfg, strings.NewReader(r.Settings))
	if err != nil {
		return r.Settings // whoever parses it reports why
	}
	file.Net.Set("dialect", r.Dialect)
	return file.String()
}

// Of returns the record of the run that wrote a .weights file. It is empty if there is none,
// or one of a later version: the cfg and the names beside the weights then speak for them.
func Of(weightsPath string) Record {
	const maxRecordBytes = 16 << 20
	if weightsPath == "" {
		return Record{}
	}
	for _, stem := range Stems(weightsPath) {
		var r Record
		content, err := text.ReadFile(stem+Ending, maxRecordBytes)
		if err == nil && yaml.Unmarshal([]byte(content), &r) == nil && r.Cfg != "" && r.Version <= Version {
			return r
		}
	}
	return Record{}
}

// remembered are the settings that a run's weights were made for.
var remembered = []string{"classes", "width", "height", "channels", "inputs", "letter_box"}

// WithClasses returns the settings, with those of the run's for this cfg that its weights depend on:
// the classes and the input's form. A key that the settings have is theirs.
func (r Record) WithClasses(settings []string, cfgPath string) []string {
	if filepath.Base(r.Cfg) != filepath.Base(cfgPath) {
		return settings
	}
	recorded := slices.DeleteFunc(slices.Clone(r.Set), func(setting string) bool {
		key := keyOf(setting)
		return !slices.Contains(remembered, key) || slices.ContainsFunc(settings, func(given string) bool { return keyOf(given) == key })
	})
	return append(recorded, settings...)
}

func keyOf(setting string) string {
	key, _, _ := strings.Cut(setting, "=")
	return strings.ToLower(strings.TrimSpace(key))
}
