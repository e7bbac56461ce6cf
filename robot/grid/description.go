package grid

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/darknet/darknet/internal/text"
)

// description is a map's YAML file.
type description struct {
	image, mode    string
	resolution     float64
	origin         Point
	negate         bool
	occupied, free float64
}

var descriptionKeys = []string{"image", "mode", "resolution", "origin", "negate", "occupied_thresh", "free_thresh"}

// typography undoes what word processors and web pages do to text.
var typography = strings.NewReplacer("\u00a0", " ", "\u200b", "", "\t", " ", "“", `"`, "”", `"`)

func parseDescription(name, content string) (description, error) {
	var written map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(typography.Replace(content)), &written); err != nil {
		return description{}, fmt.Errorf("%s is not a map's YAML file: %w", name, err)
	}
	k := keys{file: name, values: map[string]yaml.Node{}}
	k.gather(written)
	d := description{image: k.values["image"].Value, mode: strings.ToLower(k.values["mode"].Value)}
	k.require("image", d.image != "", "a file name")
	k.require("mode", slices.Contains([]string{"", "trinary", "scale", "raw"}, d.mode), "trinary, scale or raw")
	var err error
	d.resolution, err = text.ParseFloat(k.values["resolution"].Value)
	k.require("resolution", err == nil && d.resolution > 0, "a positive number of metres")
	d.origin, d.negate = k.origin(), k.flag("negate")
	d.occupied, d.free = k.fraction("occupied_thresh", 0.65), k.fraction("free_thresh", 0.196)
	k.require("free_thresh", d.free <= d.occupied, "at most occupied_thresh")
	return d, k.err
}

// state takes a pixel's brightness, from 0 to 1.
func (d description) state(brightness float64) State {
	occupancy := brightness
	switch {
	case d.mode == "raw": // a percentage
		if occupancy *= 255.0 / 100; occupancy > 1.005 {
			return Unknown
		}
	case !d.negate:
		occupancy = 1 - brightness
	}
	switch {
	case occupancy > d.occupied:
		return Occupied
	case occupancy < d.free:
		return Free
	}
	return Unknown
}

// keys are a description's values by their names in lower case. The first error sticks.
type keys struct {
	file   string
	values map[string]yaml.Node
	err    error
}

// gather lets other programs' keys pass, unless one looks like a slip for a key that is missing.
func (k *keys) gather(written map[string]yaml.Node) {
	for _, name := range slices.Sorted(maps.Keys(written)) {
		key, value := strings.ToLower(name), written[name]
		if value.Alias != nil {
			value = *value.Alias
		}
		_, repeated := k.values[key]
		k.values[key] = value
		k.require(key, !repeated, "given once")
	}
	for _, key := range slices.Sorted(maps.Keys(k.values)) {
		meant := text.Nearest(key, descriptionKeys)
		if _, present := k.values[meant]; meant != "" && meant != "mode" && !present {
			k.require(key, false, "spelt "+meant)
		}
	}
}

func (k *keys) require(key string, holds bool, want string) {
	if holds || k.err != nil {
		return
	}
	if value, present := k.values[key]; present {
		k.err = text.Errorf(k.file, value.Line, "%s must be %s", key, want)
	} else {
		k.err = text.Errorf(k.file, 0, "the key %s is missing", key)
	}
}

func (k *keys) fraction(key string, value float64) float64 {
	if node, present := k.values[key]; present {
		var err error
		value, err = text.ParseFloat(node.Value)
		k.require(key, err == nil && value >= 0 && value <= 1, "a number from 0 to 1")
	}
	return value
}

func (k *keys) flag(key string) bool {
	node, present := k.values[key]
	word := strings.ToLower(node.Value)
	set := slices.Contains([]string{"1", "true", "yes", "on"}, word)
	k.require(key, !present || set || slices.Contains([]string{"0", "false", "no", "off"}, word), "0 or 1")
	return set
}

func (k *keys) origin() Point {
	const want = "[x, y, yaw]: three numbers, with decimal points"
	var values [3]float64
	items := k.values["origin"].Content
	k.require("origin", len(items) == len(values), want)
	for i := 0; i < len(values) && k.err == nil; i++ {
		var err error
		values[i], err = text.ParseFloat(items[i].Value)
		// ROS 1 saves a yaw of NaN for a map that was given no orientation.
		k.require("origin", err == nil || i == 2 && strings.HasSuffix(strings.ToLower(items[i].Value), "nan"), want)
	}
	k.require("origin", values[2] == 0, "given with a yaw of 0: turned maps are not supported")
	return Point{values[0], values[1]}
}
