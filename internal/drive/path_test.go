package drive

import (
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet/robot/grid"
)

func TestReadingPaths(t *testing.T) {
	for content, fault := range map[string]string{
		"1,2\n3.5,4":                                                 "",
		"t,x,y\n[s],[m],[m]\n0,1,2\n1,3.5,4":                         "",
		"1 2 9\n\n3.5  4 9\n":                                        "",
		"# x_m, y_m, w\n1, 2, 9\n3.5, 4, 9":                          "",
		"# 17b4\n# s_m; x_m; y_m\n0;1;2\n1;3,5;4":                    "",
		"\"Y\"\t\"X\"\n2\t1\n4\t3.5":                                 "",
		"sep=;\nMy path\nx (m);y (m)\n1,000;2\n;\n3,500;4 # the end": "",
		"x,y\n1,0,2,0\n3,5,4,0":                                      "path:2: 4 values under a header of 2",
		"1,2\n#N/A,3\n3.5,4":                                         "path:2",
		"1,2\n3":                                                     "path:2: column 2",
		"1,2\n3,nan":                                                 "path:2",
		"1,2":                                                        "two points",
	} {
		got, err := parsePath("path", content)
		if fault == "" && !slices.Equal(got, []grid.Point{{X: 1, Y: 2}, {X: 3.5, Y: 4}}) || fault != "" && (err == nil || !strings.Contains(err.Error(), fault)) {
			t.Errorf("%q gives %v, %v", content, got, err)
		}
	}
}

func FuzzPath(f *testing.F) {
	f.Add("# s; x; y\n0;1;2\n1;3,5;4")
	f.Fuzz(func(t *testing.T, content string) {
		if points, err := parsePath("path", content); err == nil && len(points) < 2 {
			t.Errorf("accepted %v", points)
		}
	})
}
