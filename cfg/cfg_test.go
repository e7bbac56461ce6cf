package cfg

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const clean = "[net]\nbatch=64\nlearning_rate=0.001\nsteps=10,20\n\n[convolutional]\nactivation=leaky\n"

func mustParse(t *testing.T, content string) *File {
	t.Helper()
	file, err := Parse("a.cfg", strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestEveryWayOfTypingGivesTheSameValues(t *testing.T) {
	wide := "\xff\xfe"
	for _, b := range []byte(clean) {
		wide += string([]byte{b, 0})
	}
	for name, content := range map[string]string{
		"clean":         clean,
		"CRLF and mark": "\xef\xbb\xbf" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":        wide,
		"spaces":        strings.NewReplacer("=", " \t= ", "\n", "  \n\n ", ",", " , ", "[", "[ ").Replace(clean),
		"comments":      "# first\n" + strings.NewReplacer("64\n", "64# why\n", "]\n", "] ; what\n").Replace(clean),
		"letter case":   strings.NewReplacer("batch", "Batch", "[net]", "[NET]").Replace(strings.TrimSpace(clean)),
		"decimal comma": strings.ReplaceAll(clean, "0.001", "0,001"),
		"wrapped list":  strings.ReplaceAll(clean, "10,", "10,\n"),
	} {
		file := mustParse(t, content)
		net, layer := file.Net, file.Layers[0]
		if net.Int("batch", 1) != 64 || net.Float("learning_rate", 0) != 0.001 || !slices.Equal(net.Ints("steps"), []int{10, 20}) ||
			layer.Name != "convolutional" || layer.String("activation", "") != "leaky" || net.Err() != nil || len(file.Warnings()) > 0 {
			t.Errorf("%s: %v, %v, %q", name, file, net.Err(), file.Warnings())
		}
	}
}

func TestBadTextIsRefusedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"":                  "a.cfg: no [net]",
		"<!DOCTYPE html>":   "a.cfg:1: a cfg starts with [net]",
		"\n[convolutional]": "a.cfg:2: a cfg starts with [net]",
		"[net]\n[maxpool":   "a.cfg:2: the section name",
		"[net]\n\nbatch 64": "a.cfg:3: \"batch 64\" is neither",
		"[net]\n" + strings.Repeat("[a]\n", maxSections): "more than 20000 sections",
		"[net]\n" + strings.Repeat("a=1\n", maxKeys+1):   "more than 1000 keys",
	} {
		if _, err := Parse("a.cfg", strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestABadValueGivesTheFallbackAndAnError(t *testing.T) {
	for value, read := range map[string]func(*Section) bool{
		"1.5":  func(s *Section) bool { return s.Int("key", 7) == 7 },
		"":     func(s *Section) bool { return s.Float("key", 7) == 7 },
		"1e99": func(s *Section) bool { return s.Float("key", 7) == 7 },
		"0":    func(s *Section) bool { return s.IntIn("key", 7, 1, 9) == 1 },
		"1,x":  func(s *Section) bool { return s.Floats("key") == nil },
		"c":    func(s *Section) bool { return s.Choice("key", "a", "b") == "a" },
		"2":    func(s *Section) bool { s.Refuse("other", "key"); return true },
	} {
		net := mustParse(t, "[net]\nkey="+value).Net
		if !read(net) || net.Err() == nil || !strings.HasPrefix(net.Err().Error(), "a.cfg:2: ") {
			t.Errorf("key=%s: %v", value, net.Err())
		}
	}
}

func TestSetOverridesTheFile(t *testing.T) {
	net := mustParse(t, clean).Net
	net.Set("Batch", " 8")
	net.Set("power", "2")
	if net.Int("batch", 1) != 8 || net.Int("power", 4) != 2 {
		t.Errorf("got %v", net.entries)
	}
}

func TestAFileOnDiskWinsOverABundledOne(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"cifar.cfg", "cfg/cifar.cfg", "./cfg/cifar.cfg"} {
		if file, err := Load(name); err != nil || len(file.Layers) != 17 {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := Load("other/cifar.cfg"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("another folder gives %v", err)
	}
	if err := os.WriteFile("cifar.cfg", []byte(clean), 0o666); err != nil {
		t.Fatal(err)
	}
	if file, err := Load("cifar.cfg"); err != nil || len(file.Layers) != 1 {
		t.Errorf("the file on disk gives %v", err)
	}
}

func TestDataFilesKeepTheirPaths(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.data")
	if err := os.WriteFile(path, []byte("# mine\r\nClasses= 3#three\r\ntrain = my set#2\\train.txt  # the list\r\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	s, err := LoadData(path)
	if err != nil || s.Int("classes", 0) != 3 || s.String("train", "") != `my set#2\train.txt` {
		t.Errorf("got %v, %v", s, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add("[net]\na=1,\n2\na=3\n[]\n=")
	f.Fuzz(func(t *testing.T, content string) {
		file, err := Parse("a.cfg", strings.NewReader(content))
		if err != nil {
			return
		}
		file.Net.Known("batch")
		file.Warnings()
		for _, section := range file.Sections() {
			for _, e := range section.entries {
				key := e.key
				section.Int(key, 0)
				section.Floats(key)
			}
			for _, warning := range section.Warnings() {
				if !strings.Contains(warning, "is repeated") {
					t.Errorf("every key was read, yet: %s", warning)
				}
			}
		}
	})
}

func FuzzData(f *testing.F) {
	f.Add("classes= 3#three\r\ntrain = my set#2\\train.txt  # the list\n; none\nvalid=a,\nb\nclasses=4")
	f.Fuzz(func(t *testing.T, content string) {
		s, err := parseData("a.data", content)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "a.data:") {
				t.Errorf("the error has no place: %v", err)
			}
			return
		}
		s.Warnings()
		for _, e := range s.entries {
			key := e.key
			if key == "" || s.String(key, "absent") != s.Peek(key) {
				t.Errorf("the key %q is listed but cannot be read", key)
			}
			s.Int(key, 0)
		}
	})
}

func TestWarningsEnd(t *testing.T) {
	file, err := Parse("a.cfg", strings.NewReader(strings.Repeat("[net]\na=1\nb=1\nc=1\n", 1000)))
	if err != nil {
		t.Fatal(err)
	}
	if got := file.Warnings(); len(got) != 101 || !strings.Contains(got[100], "not listed") {
		t.Errorf("%d warnings end with %q", len(got), got[len(got)-1])
	}
}

func TestLongListsCostNoMoreThanTheirText(t *testing.T) {
	const lines = 40000
	content := "[net]\na=1,\n" + strings.Repeat("2,\n", lines) + "b=3,\n4\n" + strings.Repeat("a=5\n", 49)
	var file *File
	var err error
	if allocations := testing.AllocsPerRun(1, func() { file, err = Parse("a.cfg", strings.NewReader(content)) }); err != nil || allocations > 500 {
		t.Fatalf("%v allocations (%v)", allocations, err)
	}
	if a, b := file.Net.Ints("a"), file.Net.Peek("b"); len(a) != 1+lines || b != "3,4" {
		t.Errorf("a has %d values, and b is %q", len(a), b)
	}
	if warnings := file.Warnings(); len(warnings) != 50 || len(warnings[49]) > 200 {
		t.Errorf("there are %d warnings, of %d bytes", len(warnings), len(strings.Join(warnings, "")))
	}
}
