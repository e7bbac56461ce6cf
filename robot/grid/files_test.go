package grid

import (
	"bytes"
	"compress/gzip"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/internal/testfiles"
	"github.com/darknet/darknet/opencl/driver"
)

func TestAMapSurvivesWritingAndReading(t *testing.T) {
	want := &Map{Geometry{3, 2, 0.05796, Point{-84.85359914210505, 1e-7}}, []State{Free, Occupied, Unknown, Unknown, Free, Free}}
	for _, format := range []string{"pgm", "png"} {
		path := filepath.Join(t.TempDir(), "étage #1.yaml")
		Check(t, want.Write(path, format))
		if got := Must(ReadMap(path)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", format, got)
		}
	}
}

const (
	plainYAML = "image: m.pgm\nresolution: 0.5\norigin: [1, 2, 0]\n"
	plainPGM  = "P5\n3 1\n255\n\x00\xcd\xfe"
	plainLog  = "# a comment\nODOM 0 0 0\nFLASER 4 1.5 nan 81.83 2,5 1 2 0.5 0 0 0 7 host 7\n"
)

func TestReadingMaps(t *testing.T) {
	usual := []State{Occupied, Unknown, Free}
	for _, c := range []struct {
		name, yaml, picture string
		want                []State
		fault               string
	}{
		{name: "from Windows", yaml: "\ufeff" + strings.ReplaceAll(plainYAML, "\n", " \r\n"), picture: plainPGM, want: usual},
		{name: "a plain PGM", yaml: plainYAML, picture: "P2 # by GIMP\n3 1 15\n0 8\n15", want: usual},
		{name: "a plain PGM from Notepad", yaml: plainYAML, picture: "\ufeffP2\r\n3 1 15\r\n0 8 15\r\n", want: usual},
		{name: "16 bits", yaml: plainYAML, picture: "P5 3 1 65535 \x00\x00\x80\x00\xff\xff", want: usual},
		{name: "negated", yaml: plainYAML + "negate: true", picture: plainPGM, want: []State{Free, Occupied, Occupied}},
		{name: "its own threshold", yaml: plainYAML + "free_thresh: 0,25", picture: plainPGM, want: []State{Occupied, Free, Free}},
		{name: "raw", yaml: plainYAML + "mode: raw", picture: "P5 3 1 255 \x64\xff\x00", want: usual},
		{name: "a PGM from Windows", yaml: plainYAML, picture: strings.ReplaceAll(plainPGM, "\n", "\r\n"), want: usual},
		{name: "in colour", yaml: plainYAML, picture: "P6 3 1 255 \x00\xff\x00\xff\xff\x00\xff\xff\xf0", want: usual},
		{name: "the robot's path", yaml: strings.Replace(plainYAML, "m.pgm", `C:\Maps\M.PGM`, 1), picture: plainPGM, want: usual},
		{name: "typed loosely", yaml: "Image:\t“m.pgm”\nRESOLUTION:\u00a00,5\norigin: [1, 2, -nan]\nnegate: No\nfloor: 2", picture: plainPGM, want: usual},
		{name: "misspelt", yaml: plainYAML + "ocupied_thresh: 0.9", fault: "m.yaml:4: ocupied_thresh must be spelt occupied_thresh"},
		{name: "repeated", yaml: plainYAML + "Resolution: 1", fault: "resolution must be given once"},
		{name: "decimal commas", yaml: strings.Replace(plainYAML, "1, 2", "1,5, 2,5", 1), fault: "m.yaml:3: origin"},
		{name: "no resolution", yaml: "image: m.pgm", fault: "resolution is missing"},
		{name: "a bad threshold", yaml: plainYAML + "occupied_thresh: 65", fault: "m.yaml:4: occupied_thresh"},
		{name: "turned", yaml: strings.Replace(plainYAML, "0]", "1]", 1), fault: "m.yaml:3: origin"},
		{name: "no picture", yaml: strings.Replace(plainYAML, "m.", "gone.", 1), fault: "gone.pgm"},
		{name: "a folder", yaml: strings.Replace(plainYAML, "m.pgm", ".", 1), fault: "not a plain file"},
		{name: "endless", yaml: plainYAML + strings.Repeat("#", 1<<15), fault: "larger than the limit"},
		{name: "cut short", yaml: plainYAML, picture: plainPGM[:12], fault: "cut-off"},
		{name: "huge", yaml: plainYAML, picture: "P5 99999 99999 255 x", fault: "the limit is"},
		{name: "too long", yaml: plainYAML, picture: "P5 20000 1 255 " + strings.Repeat("x", 20000), fault: "each side"},
		{name: "a web page", yaml: plainYAML, picture: "<html>", fault: "web page"},
	} {
		folder := t.TempDir()
		Check(t, os.WriteFile(filepath.Join(folder, "m.yaml"), []byte(c.yaml), 0o600))
		Check(t, os.WriteFile(filepath.Join(folder, "m.pgm"), []byte(c.picture), 0o600))
		m, err := ReadMap(filepath.Join(folder, "m.yaml"))
		if err != nil && (c.fault == "" || !strings.Contains(err.Error(), c.fault)) || err == nil && !slices.Equal(m.Cells, c.want) {
			t.Errorf("%s: got %+v, %v", c.name, m, err)
		}
	}
}

func TestReadingLogs(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	Must(w.Write([]byte(plainLog)))
	Check(t, w.Close())
	for _, log := range []string{
		plainLog, zipped.String(), strings.ReplaceAll(plainLog, "\n", "\r\n"),
		"flaser\t4\u00a01,500 -nan(ind) 1.#INF00 2,500 1 2 0,500 # no odometry",
		"ROBOTLASER1 0 0 3 1 50 0 0 1 1 0 0 0 0\n" + plainLog,
		"ROBOTLASER1 0 -1.5707963267948966 3.14 0.7853981633974483 50 0.1 0 4 1.5 nan 50 2.5 1 9 1 2 0.5 0 0 0",
	} {
		r := Must(ReadCARMEN(strings.NewReader(log), "log"))[0]
		ranges := r.Scan.Ranges
		if r.Pose != (Pose{1, 2, 0.5}) || r.Scan.FirstAngle != -math.Pi/2 || r.Scan.AngleStep != math.Pi/4 ||
			ranges[0] != 1.5 || !math.IsNaN(float64(ranges[1])) || !math.IsInf(float64(ranges[2]), 1) || ranges[3] != 2.5 {
			t.Errorf("%q gives %+v", log, r)
		}
	}
	for log, want := range map[string]string{
		"ODOM 1 2 3":                          "not a CARMEN laser log",
		plainLog + "FLASER 999999999 1":       "log:4: 999999999 readings",
		plainLog + "FLASER 2 1 1 0":           "log:4: the line ends",
		plainLog + "FLASER 2 1 x 0 0 0":       "log:4",
		"FLASER 2 1 1 1 5 5 0 5 5 0 7 host 7": "log:1: 2 readings are announced, but the line has room for 3",
		"FLASER 1 1 nan 0 0":                  "log:1: NaN",
		zipped.String()[:zipped.Len()-9]:      "cut-off gzip",
	} {
		if _, err := ReadCARMEN(strings.NewReader(log), "log"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", log, err, want)
		}
	}
}

func TestRealLogsGiveOneMapEverywhere(t *testing.T) {
	for name, scans := range map[string]int{"intel": 910, "freiburg-079": 4791} {
		raw := Must(os.ReadFile(testfiles.Shared(t, "robotics/"+name+"-corrected.log.gz")))
		records := Must(ReadCARMEN(bytes.NewReader(raw), name))
		build := func(device *driver.Context) *Grid {
			g := Must(New(Must(Fit(records, Sensor{}, 0.05)), Options{Device: device, Evidence: SurveyEvidence()}))
			t.Cleanup(g.Close)
			for _, r := range records {
				Check(t, g.AddScan(Sensor{}, r.Pose, r.Scan))
			}
			return g
		}
		g := build(nil)
		m, distances := Must(g.Map()), Must(g.Distances(nil))
		var freePoses, ends, endsAtWalls float64
		for _, r := range records {
			if m.At(r.Pose.Point()) == Free {
				freePoses++
			}
			for i, length := range r.Scan.Ranges {
				beam := r.Pose.Compose(Pose{Yaw: r.Scan.FirstAngle + float64(i)*r.Scan.AngleStep})
				if cell, inside := m.Index(beam.Compose(Pose{X: float64(length)}).Point()); inside {
					if ends++; distances[cell] < 0.08 {
						endsAtWalls++
					}
				}
			}
		}
		if len(records) != scans || freePoses < 0.99*float64(scans) || endsAtWalls < 0.95*ends {
			t.Errorf("%s: %d scans, %v from free cells; %v of %v beams end at a wall", name, len(records), freePoses, endsAtWalls, ends)
		}
		if !slices.Equal(Must(g.LogOdds()), Must(build(Device(t)).LogOdds())) {
			t.Errorf("%s: the host and OpenCL differ", name)
		}
	}
}

func FuzzMapDescription(f *testing.F) {
	f.Add(plainYAML)
	f.Add(plainYAML + "mode: raw\nnegate: &a 1\nfree_thresh: 0,25\noccupied_thresh: *a")
	f.Fuzz(func(t *testing.T, content string) {
		if d, err := parseDescription("map", content); err == nil && (d.resolution <= 0 || d.free > d.occupied || !finite(d.origin.X, d.origin.Y)) {
			t.Errorf("accepted %+v", d)
		}
	})
}

func FuzzCARMEN(f *testing.F) {
	f.Add([]byte(plainLog))
	f.Add([]byte("ROBOTLASER1 0 -1.5 3 0.7 50 0.1 0 2 1.5 nan 1 9 1 2 0.5\r\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		records, _ := ReadCARMEN(bytes.NewReader(raw), "log")
		g := Must(New(Geometry{9, 7, 0.5, Point{}}, Options{}))
		for _, r := range records {
			_ = g.AddScan(Sensor{}, r.Pose, r.Scan) // it may refuse, but not panic
		}
		if fitted, err := Fit(records, Sensor{}, 0.5); err == nil {
			if _, inside := fitted.Index(records[0].Pose.Point()); !inside {
				t.Errorf("%+v does not hold %v", fitted, records[0].Pose)
			}
		}
	})
}
