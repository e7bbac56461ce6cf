package darknet

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/text"
)

// record is a run's NAME.yaml: how it was made and what came of it.
type record struct {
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
	Labels       []string `yaml:"labels,flow"`

	Status string         `yaml:"status"`
	Result map[string]any `yaml:"result,omitempty"`
	// Settings is the cfg as it was used, so that the run can be repeated after the file has changed.
	Settings string `yaml:"settings"`
}

const recordVersion = 1

var errRunning = errors.New("running, or killed")

// writeRecord records the run with the error that ended it.
func (t *training) writeRecord(outcome error) error {
	if t.files.folder == "" {
		return nil
	}
	network, info := t.start.Network, t.start.Device
	r := record{
		Version: recordVersion, Cfg: network.File.Name, Set: t.options.Set, StartWeights: t.options.Weights, Data: t.start.Data,
		Examples: t.start.Examples, Batch: network.Batch, Seed: t.start.Seed, Dialect: string(network.Dialect),
		Device: info.Name, Kernels: info.Kernels, Precision: info.Training.Arithmetic.String(), Labels: t.model.labels,
		Status: "finished", Settings: network.File.String(),
	}
	if errors.Is(outcome, context.Canceled) {
		r.Status = "interrupted"
	} else if outcome != nil {
		r.Status = outcome.Error()
	}
	if outcome != errRunning {
		r.Result = t.result.fields()
	}
	content, err := yaml.Marshal(r)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(t.files.record, content)
}

func (r TrainResult) fields() map[string]any {
	fields := map[string]any{"step": r.Step, "loss": r.Loss, "step_seconds": r.StepTime.Seconds(), "device_bytes": r.DeviceBytes}
	if e := r.Evaluation; e != nil {
		fields["test_images"], fields["metric"], fields["score"] = e.Images, e.Metric(), e.Score()
	}
	if r.Best.Step > 0 {
		fields["best_step"], fields["best_score"] = r.Best.Step, r.Best.Value
	}
	return fields
}

// recordOf returns the record of the run that wrote a .weights file. It is empty if there is none.
func (o Options) recordOf(weightsPath string) record {
	const maxRecordBytes = 16 << 20
	if o.FS != nil || weightsPath == "" {
		return record{}
	}
	stem := strings.TrimSuffix(weightsPath, filepath.Ext(weightsPath))
	for _, suffix := range []string{"", "_best", "_last", "_final"} {
		var r record
		content, err := text.ReadFile(strings.TrimSuffix(stem, suffix)+recordEnding, maxRecordBytes)
		if err == nil && yaml.Unmarshal([]byte(content), &r) == nil && r.Cfg != "" {
			return r
		}
	}
	return record{}
}

// withRecordedClasses returns Set, with the "classes=N" that the weights were trained with if it has none.
func (o Options) withRecordedClasses(cfgPath, weightsPath string) []string {
	if slices.ContainsFunc(o.Set, setsClasses) {
		return o.Set
	}
	return append(o.recordOf(weightsPath).classSettings(cfgPath), o.Set...)
}

func setsClasses(setting string) bool {
	key, _, _ := strings.Cut(setting, "=")
	return strings.EqualFold(strings.TrimSpace(key), "classes")
}

// classSettings returns the run's "classes=N" for this cfg, without which its weights do not fit.
func (r record) classSettings(cfgPath string) []string {
	return slices.DeleteFunc(slices.Clone(r.Set), func(setting string) bool {
		return !setsClasses(setting) || filepath.Base(r.Cfg) != filepath.Base(cfgPath)
	})
}
