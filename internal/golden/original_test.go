package golden

import (
	"bytes"
	"image/png"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/nn"
)

// original is where Debian's package of pjreddie's Darknet puts it.
const original = "/usr/bin/darknet"

func TestTheOriginalDarknetReadsWeightsThatWeTrain(t *testing.T) {
	if _, err := os.Stat(original); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	file := must(cfg.Load("cifar-small.cfg"))(t)
	file.Net.Set("batch", "16")
	file.Net.Set("bn_momentum", "0.8") // so that a short run settles the rolling statistics
	network := must(nn.NewNetwork(file, nn.Options{}))(t)
	device := must(host.Open(host.Options{}))(t)
	defer func() { must(0, device.Close())(t) }()
	model := must(nn.NewModel(network, device, nn.ModelOptions{}))(t)
	defer func() { must(0, model.Close())(t) }()
	must(0, model.Initialize(1))(t)
	set := must(data.Open(data.Synthetic, data.Options{Classes: 10}))(t)
	augmentation := must(data.ReadAugmentation(file, network.Dialect))(t)
	source := must(set.Train.Source(data.SourceOptions{Augmentation: augmentation, Input: network.Input, TruthPerImage: 10, Budget: 1 << 30}))(t)
	trainer := must(nn.NewTrainer(model, source, nn.TrainerOptions{}))(t)
	for range 60 {
		must(trainer.Step())(t)
	}

	t.Chdir(t.TempDir())
	write := func(name string, content []byte) { must(0, os.WriteFile(name, content, 0o666))(t) }
	var saved bytes.Buffer
	must(must(model.Weights())(t).WriteTo(&saved))(t)
	write("net.weights", saved.Bytes())
	write("net.cfg", must(fs.ReadFile(cfg.Bundled(), "cifar-small.cfg"))(t))
	write("net.data", []byte("classes=10\nnames=names.txt\ntop=10\n"))
	write("names.txt", []byte("0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n"))
	for example := range set.Test.Part(3, 0, set.Test.Len()/3) {
		picture := example.Shrink(28, 28)
		saved.Reset()
		must(0, png.Encode(&saved, picture.Image()))(t)
		write("picture.png", saved.Bytes())
		ours := must(model.Forward(nn.Input{Bytes: picture.Pixels}))(t)[0].Values
		output := must(exec.Command(original, "classifier", "predict", "net.data", "net.cfg", "net.weights", "picture.png").Output())(t)
		lines := regexp.MustCompile(`([\d.]+)%: (\d)`).FindAllStringSubmatch(string(output), -1)
		if len(lines) != 10 {
			t.Fatalf("the original printed:\n%s", output)
		}
		var worst float64
		for _, line := range lines {
			worst = max(worst, math.Abs(must(strconv.ParseFloat(line[1], 64))(t)/100-float64(ours[line[2][0]-'0'])))
		}
		if t.Logf("the probabilities differ by %.1e", worst); !(worst <= 5e-3) {
			t.Errorf("we give %v, and the original:\n%s", ours, output)
		}
	}
}
