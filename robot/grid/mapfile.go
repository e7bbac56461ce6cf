package grid

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	_ "golang.org/x/image/bmp" // Nav2's map saver writes these too
	"gopkg.in/yaml.v3"

	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/text"
)

const (
	maxYAMLBytes    = 1 << 20
	maxPictureBytes = 1 << 30
)

// description is a map's YAML file.
type description struct {
	image, mode    string
	resolution     float64
	origin         Point
	negate         bool
	occupied, free float64
}

// ReadMap reads a ROS map_server map: a YAML file and the PGM, PNG or BMP picture that it names.
func ReadMap(path string) (*Map, error) {
	content, err := text.ReadFile(path, maxYAMLBytes)
	if err != nil {
		return nil, err
	}
	d, err := parseDescription(path, content)
	if err != nil {
		return nil, err
	}
	picturePath := filepath.FromSlash(strings.ReplaceAll(d.image, `\`, "/"))
	if !filepath.IsAbs(picturePath) {
		picturePath = filepath.Join(filepath.Dir(path), picturePath)
	}
	picture, err := readPicture(picturePath)
	if err != nil {
		return nil, fmt.Errorf("the picture of %s: %w", path, err)
	}
	size := picture.Bounds().Size()
	m, err := NewMap(Geometry{size.X, size.Y, d.resolution, d.origin}, Unknown)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for y := range m.Height {
		for x := range m.Width {
			m.Cells[(m.Height-1-y)*m.Width+x] = d.state(picture.At(x, y))
		}
	}
	return m, nil
}

func parseDescription(name, content string) (description, error) {
	var keys map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(content), &keys); err != nil {
		return description{}, fmt.Errorf("%s is not a map's YAML file: %w", name, err)
	}
	var failure error
	require := func(key string, holds bool, want string) {
		if _, present := keys[key]; failure == nil && !present && !holds {
			failure = text.Errorf(name, 0, "the key %s is missing", key)
		} else if failure == nil && !holds {
			failure = text.Errorf(name, keys[key].Line, "%s must be %s", key, want)
		}
	}
	fraction := func(key string, value float64) float64 {
		if node, present := keys[key]; present {
			var err error
			value, err = text.ParseFloat(node.Value)
			require(key, err == nil && value >= 0 && value <= 1, "a number from 0 to 1")
		}
		return value
	}
	d := description{image: keys["image"].Value, mode: strings.ToLower(keys["mode"].Value)}
	require("image", d.image != "", "a file name")
	require("mode", d.mode == "" || d.mode == "trinary" || d.mode == "scale" || d.mode == "raw", "trinary, scale or raw")
	var err error
	d.resolution, err = text.ParseFloat(keys["resolution"].Value)
	require("resolution", err == nil && d.resolution > 0, "a positive number of metres")
	var origin [3]float64
	require("origin", len(keys["origin"].Content) == len(origin), "[x, y, yaw]")
	for i := 0; i < len(origin) && failure == nil; i++ {
		origin[i], err = text.ParseFloat(keys["origin"].Content[i].Value)
		require("origin", err == nil, "three numbers")
	}
	require("origin", origin[2] == 0, "given with a yaw of 0: turned maps are not supported")
	d.origin = Point{origin[0], origin[1]}
	if node, present := keys["negate"]; present {
		d.negate, err = strconv.ParseBool(node.Value)
		require("negate", err == nil, "0 or 1")
	}
	d.occupied, d.free = fraction("occupied_thresh", 0.65), fraction("free_thresh", 0.196)
	require("free_thresh", d.free <= d.occupied, "at most occupied_thresh")
	return d, failure
}

func (d description) state(pixel color.Color) State {
	r, g, b, alpha := pixel.RGBA()
	occupancy := float64(r+g+b) / (3 * 0xffff)
	switch {
	case alpha != 0xffff:
		return Unknown
	case d.mode == "raw": // a percentage
		if occupancy *= 255.0 / 100; occupancy > 1.005 {
			return Unknown
		}
	case !d.negate:
		occupancy = 1 - occupancy
	}
	switch {
	case occupancy > d.occupied:
		return Occupied
	case occupancy < d.free:
		return Free
	}
	return Unknown
}

func readPicture(path string) (image.Image, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxPictureBytes) {
		return nil, fmt.Errorf("%s is not a file of at most %d bytes", path, maxPictureBytes)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	picture, err := decodePicture(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return picture, nil
}

func decodePicture(raw []byte) (image.Image, error) {
	if bytes.HasPrefix(raw, []byte("P5")) || bytes.HasPrefix(raw, []byte("P2")) {
		return decodePGM(raw)
	}
	config, _, err := image.DecodeConfig(bytes.NewReader(raw))
	if err != nil {
		return nil, fmt.Errorf("not a PGM, PNG or BMP picture: %w", err)
	}
	if err := (Geometry{Width: config.Width, Height: config.Height, Resolution: 1}).check(); err != nil {
		return nil, err
	}
	picture, _, err := image.Decode(bytes.NewReader(raw))
	return picture, err
}

// Write saves the map for ROS map_server: the YAML file at path, and beside it a picture of the same
// name in the format "pgm" or "png".
func (m *Map) Write(path, format string) error {
	if err := m.check(); err != nil {
		return err
	}
	encode := map[string]func(io.Writer) error{
		"pgm": func(w io.Writer) error { return encodePGM(w, m.Image()) },
		"png": func(w io.Writer) error { return png.Encode(w, m.Image()) },
	}[format]
	if encode == nil {
		return fmt.Errorf("unknown picture format %q: use pgm or png", format)
	}
	picturePath := strings.TrimSuffix(path, filepath.Ext(path)) + "." + format
	if strings.EqualFold(picturePath, path) {
		return fmt.Errorf("%s would be both the YAML file and the picture: end it in .yaml", path)
	}
	name, err := yaml.Marshal(map[string]string{"image": filepath.Base(picturePath)})
	if err != nil {
		return err
	}
	if err := atomicfile.Write(picturePath, encode); err != nil {
		return err
	}
	// YAML 1.1 readers take a number with an exponent but no point for a string.
	plain := func(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
	return atomicfile.WriteBytes(path, fmt.Appendf(name,
		"mode: trinary\nresolution: %s\norigin: [%s, %s, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n",
		plain(m.Resolution), plain(m.Origin.X), plain(m.Origin.Y)))
}
