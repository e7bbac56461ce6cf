package data

import (
	"encoding/binary"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

// Every set here has the image a, with a dog and a cat, and b, with a dog. Both are 80x40 by their labels.
const (
	yoloA, yoloB = "1 0.5 0.25 0.5 0.25\n0 0.125 0.5 0.25 1\n", "1 0.75 0.75 0.25 0.25\n"
	truthA       = "a=[{1 0.5 0.25 0.5 0.25} {0 0.125 0.5 0.25 1}]"
	truthB       = "b=[{1 0.75 0.75 0.25 0.25}]"
	onePart      = truthA + " " + truthB
	twoParts     = truthA + " | " + truthB
)

// cocoOf lists the files that are not "". Its cat has the id 3, and its dog 17.
func cocoOf(a, b string) string {
	var images, boxes []string
	if b != "" {
		images = append(images, fmt.Sprintf(`{"id": 5, "file_name": %q, "width": 80, "height": 40}`, b))
		boxes = append(boxes, `{"id": 3, "image_id": 5, "category_id": 17, "bbox": [50, 25, 20, 10], "iscrowd": 0, "segmentation": {"counts": "ab"}}`)
	}
	if a != "" {
		images = append(images, fmt.Sprintf(`{"id": 9, "file_name": %q, "width": 80, "height": 40}`, a))
		boxes = append(boxes, `{"id": 1, "image_id": 9, "category_id": 17, "bbox": [20, 5, 40.0, 10]}`, `{"id": 2, "image_id": 9, "category_id": 3, "bbox": [0, 0, 20, 40]}`)
	}
	return `{"info": {"year": 1}, "categories": [{"id": 17, "name": "dog", "supercategory": "pets"}, {"id": 3, "name": "cat", "supercategory": "pets"}],
		"images": [` + strings.Join(images, ",") + `], "annotations": [` + strings.Join(boxes, ",\n") + `]}`
}

// vocOf gives the files of a and b, with pixels counted from first.
func vocOf(first int, database string) (a, b string) {
	object := func(name string, left, top, right, bottom int) string {
		return fmt.Sprintf("<object><name> %s </name><bndbox><xmin>%d</xmin><xmax>%d.0</xmax><ymin>%d</ymin><ymax>%d</ymax></bndbox>"+
			"<part><name>head</name><bndbox><xmin>7</xmin></bndbox></part></object>\n", name, left+first, right+first, top+first, bottom+first)
	}
	head := `<?xml version="1.0" encoding="UTF-16"?><annotation><path>R&D</path><source><database>` + database + "</database></source><size><width>80</width><height>40</height></size>\n"
	return head + object("dog", 20, 5, 60, 15) + object("cat", 0, 0, 20, 40) + "</annotation>", head + object("dog", 50, 25, 70, 35) + "</annotation>"
}

func inUTF16(s string) string {
	return string(must(binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+s)))))
}

func with(all files, more files) files {
	all = maps.Clone(all)
	maps.Copy(all, more)
	return all
}

func TestEveryToolsExportGivesTheSameSet(t *testing.T) {
	vocA, vocB := vocOf(0, "Unknown")
	oneA, oneB := vocOf(1, "roboflow.com")
	edgeA, edgeB := vocOf(1, "")
	parent := strings.NewReplacer(`"categories": [`, `"categories": [{"id": 0, "name": "pets", "supercategory": "none"},`)
	quoted := strings.NewReplacer(`"id": 9`, `"id": "9"`, "[0, 0, 20, 40]", `["0", "0", "20", "40"]`, `"width": 80`, `"width": null`)
	large := asPNG(plain(80, 40, 0))
	beside := files{"obj/a.jpg": "", "obj/a.txt": yoloA, "obj/b.jpg": "", "obj/b.txt": yoloB, "obj.names": "cat\ndog", "obj.data": "train=train.txt\nnames=obj.names", "train.txt": "obj/a.jpg\nobj/b.jpg"}
	apart := files{"images/train/a.jpg": "", "labels/train/a.txt": yoloA, "images/val/b.jpg": "", "labels/val/b.txt": yoloB}
	const parts = "train: images/train\nval: images/val\nnames: [cat, dog]\n"
	for name, c := range map[string]struct {
		files      files
		path, want string
	}{
		"COCO's own": {files{"annotations/instances_train2017.json": cocoOf("a.jpg", ""), "annotations/instances_val2017.json": cocoOf("", "b.jpg"),
			"annotations/captions_val2017.json": cocoOf("", "b.jpg"), "train2017/a.jpg": "", "val2017/b.jpg": ""}, ".", twoParts},
		"COCO from a CVAT task": {files{"x/annotations/instances_default.json": cocoOf("a.jpg", "b.jpg"), "x/images/default/a.jpg": "", "x/images/default/b.jpg": ""}, ".", onePart},
		"COCO from a CVAT project": {files{"annotations/instances_Train.json": cocoOf("a.jpg", ""), "annotations/instances_Validation.json": cocoOf("", "b.jpg"),
			"annotations/instances_Test.json": cocoOf("a.jpg", ""), "images/Train/a.jpg": "", "images/Validation/b.jpg": ""}, ".", twoParts},
		"COCO from Label Studio": {files{"result.json": cocoOf(`images\a.jpg`, `..\..\label-studio\media\upload\4\b.jpg`), "images/a.jpg": "", "images/b.jpg": ""}, ".", onePart},
		"COCO from Roboflow": {files{"train/_annotations.coco.json": parent.Replace(cocoOf("a.jpg", "")), "valid/_annotations.coco.json": parent.Replace(cocoOf("", "b.jpg")),
			"train/a.jpg": "", "valid/b.jpg": "", "README.roboflow.txt": "x"}, ".", twoParts},
		"COCO beside nameless YOLO": {files{"set.json": cocoOf("a.jpg", "b.jpg"), "a.jpg": "", "b.jpg": "", "a.txt": yoloA, "b.txt": yoloB}, ".", onePart},
		"COCO from a script":        {files{"set.json": inUTF16(quoted.Replace(cocoOf("a.png", "b.png"))), "a.png": large, "b.png": large}, "set.json", onePart},

		"VOC's own": {files{"VOC2007/Annotations/a.xml": edgeA, "VOC2007/Annotations/b.xml": edgeB, "VOC2007/JPEGImages/a.jpg": "", "VOC2007/JPEGImages/b.jpg": "", "VOC2007/SegmentationClass/a.png": "",
			"VOC2007/ImageSets/Main/train.txt": "a\n", "VOC2007/ImageSets/Main/val.txt": "b\r\n", "VOC2007/ImageSets/Main/trainval.txt": "a\nb"}, ".", twoParts},
		"VOC from CVAT": {files{"Annotations/x/a.xml": vocA, "Annotations/x/b.xml": vocB, "JPEGImages/x/a.png": "", "JPEGImages/x/b.png": "", "ImageSets/Main/default.txt": "x/a\nx/b",
			"labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncat:1,2,3::\ndog:4,5,6::"}, ".", onePart},
		"VOC from Label Studio": {files{"Annotations/a.xml": vocA, "Annotations/b.xml": inUTF16(vocB), "images/a.jpg": "", "images/b.jpg": ""}, ".", onePart},
		"VOC from Roboflow":     {files{"train/a.xml": oneA, "valid/b.xml": oneB, "train/a.jpg": "", "valid/b.jpg": ""}, ".", twoParts},
		"VOC in a list, without sizes": {files{"t.txt": "a.png\nb.png", "a.png": large, "b.png": large, "b.xml": vocB,
			"a.xml": strings.Replace(vocA, ">80<", ">0<", 1)}, "t.txt", onePart},

		"Darknet from CVAT":   {with(beside, files{"obj.data": "train = data/train.txt\nnames = data/obj.names", "train.txt": "data/obj/a.jpg\ndata/obj/b.jpg"}), "obj.data", onePart},
		"moved from Colab":    {with(beside, files{"obj.data": "train=/content/x/train.txt\nnames=/content/x/obj.names", "train.txt": "/content/My Drive/obj/a.jpg\n/content/obj/b.jpg"}), ".", onePart},
		"moved from Windows":  {with(beside, files{"obj.data": "train=D:\\x\\Train.txt\nnames=OBJ.names", "train.txt": "D:\\x\\Obj\\A.JPG\nobj\\B.jpg"}), "obj.data", onePart},
		"saved by Notepad":    {with(beside, files{"my.data.txt": "train=train.txt\nnames=my.names", "my.names.txt": "cat\ndog"}), "my.data.txt", onePart},
		"with confidences":    {with(beside, files{"obj/a.txt": strings.ReplaceAll(yoloA, "\n", " 0.9\n"), "obj/b.txt": "1 .625 .625 .875 .625 .7 .875 0.91"}), "obj.data", onePart},
		"from a spreadsheet":  {with(beside, files{"obj.data": "classes=\"2\"\ntrain=train.txt\nnames=obj.names", "obj/b.txt": "Boxes of 3 May,,\nclass,x,y,w,h,\n1,0.75,0.75,0.25,0.25,\n,,,,,"}), "obj.data", onePart},
		"with quoted commas":  {with(beside, files{"obj/a.txt": "1,\"0,5\",\"0,25\",\"0,5\",\"0,25\"\n0,\"0,125\",\"0,5\",\"0,25\",1", "obj/b.txt": `"1,0.75,0.75,0.25,0.25"`}), "obj.data", onePart},
		"with odd separators": {with(beside, files{"obj/a.txt": strings.ReplaceAll(yoloA, " ", "|"), "obj/b.txt": "1,\t0.75 ,0.75 , 0.25, 0.25"}), "obj.data", onePart},
		"lists as sheets":     {with(beside, files{"train.txt": "My photos;;\nfilename;;\n\"obj/a.jpg\";;\n;;\nobj/b.jpg;;", "obj.names": "cat,,\n,,\n\"dog\",,"}), "obj.data", onePart},
		"in capitals":         {files{"Images/a.JPG": "", "Labels/a.TXT": yoloA, "Images/b.jpg": "", "Labels/b.txt": yoloB, "Classes.txt": "cat\ndog"}, ".", onePart},
		"YAML in capitals":    {with(apart, files{"Data.YAML": "x: &d \"dog\\n\"\ntrain: images/train\nval: images/val\nnames: [cat, *d]"}), ".", twoParts},
		"COCO in capitals":    {files{"set.json": strings.Replace(cocoOf("a.jpg", "b.jpg"), "annotations", "Annotations", 1) + "\x1a", "a.jpg": "", "b.jpg": ""}, "set.json", onePart},
		"VOC in capitals": {files{"ANNOTATIONS/a.XML": strings.ReplaceAll(vocA, "object>", "Object>"), "ANNOTATIONS/b.xml": strings.ReplaceAll(vocB, "xmin>", "XMin>"), "JPEGImages/a.jpg": "",
			"JPEGImages/b.jpg": "", "LabelMap.txt": "Pets\n\"cat\":\"1,2,3\"::\n:::\ndog:::", "ImageSets/Main/Train.txt": "A;\n;", "ImageSets/Main/val.txt": `JPEGImages\b.jpg`}, ".", twoParts},
		"with visibilities":   {with(beside, files{"obj/b.txt": "1 0.75 0.75 0.25 0.25 .7 .7 2 0 0 0"}), "obj.data", onePart},
		"with key points":     {with(apart, files{"data.yaml": parts + "kpt_shape: [2, 2]", "labels/val/b.txt": "1 0.75 0.75 0.25 0.25 .7 .7 .8 .8"}), ".", twoParts},
		"YAML from CVAT":      {with(apart, files{"data.yaml": "names: {0: cat, 1: dog}\npath: .\ntrain: t.txt", "t.txt": "data/images/train/a.jpg\ndata/images/val/b.jpg"}), ".", onePart},
		"YAML lists images":   {with(apart, files{"data.yaml": "names: [cat, dog]\ntrain: [images/train/a.jpg]\nval: images/val/b.jpg"}), ".", twoParts},
		"YAML of Colab":       {with(apart, files{"data.yaml": "names: [cat, dog]\ntrain: /content/set/images/train\nval: C:\\set\\images\\val"}), ".", twoParts},
		"YAML under datasets": {files{"pets.yaml": "path: pets\ntrain: images\nnames: [cat, dog]", "datasets/pets/images/a.jpg": "", "datasets/pets/labels/a.txt": yoloA}, "pets.yaml", truthA},
		"YAML, val not made":  {with(apart, files{"data.yaml": "names: [cat, dog]\ntrain: images/train\nval: valid/images"}), ".", truthA},
	} {
		set, err := Open(filepath.Join(tree(t, c.files), c.path), Options{Detector: true, Warn: func(message string) {
			if !strings.Contains(message, "no validation") {
				t.Errorf("%s: %s", name, message)
			}
		}})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := describe(set); got != c.want || fmt.Sprint(set.Labels) != "[cat dog]" {
			t.Errorf("%s: got %s with the labels %q", name, got, set.Labels)
		}
	}
}

func TestAYAMLFileMayOnlyCountItsClasses(t *testing.T) {
	root := tree(t, files{"data.yaml": "train: images\nnc: 3", "images/a.jpg": "", "labels/a.txt": yoloA})
	if got := must(Open(root, Options{Detector: true})).Labels; fmt.Sprint(got) != "[0 1 2]" {
		t.Errorf("got %q", got)
	}
}

func TestEachClassKeepsItsPlaceAndOneLine(t *testing.T) {
	root := tree(t, files{
		"letters.names": "a\n,\n;\n\"\n\"tench, Tinca\"", "odd.yaml": "names: [\"a\\nb\", '', c\u00a0d]", "nested.yaml": "names:\n- a\n- b: c",
		"odd.json": strings.Replace(cocoOf("a.jpg", ""), `"cat"`, `"c\r\nat"`, 1),
	})
	for name, want := range map[string]string{"letters.names": `a|,|;|"|tench, Tinca`, "odd.yaml": "a b|1|c d", "odd.json": "c at|dog"} {
		if got := strings.Join(must(ReadLabels(filepath.Join(root, name))), "|"); got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
	_, err := ReadLabels(filepath.Join(root, "nested.yaml"))
	wantError(t, err, "nested.yaml:3: the name of class 1")
}

func TestCOCOKeepsItsIDsAndFollowsTheCallersLabels(t *testing.T) {
	root := tree(t, files{"set.json": cocoOf("a.jpg", "b.jpg"), "a.jpg": "", "b.jpg": ""})
	for labels, want := range map[string]string{"cat dog": "[3 17] 1", "dog cat": "[17 3] 0", "cat hound": "[3 17] 1", "ox dog cat": "[ 17 3] 1"} {
		set := must(Open(root, Options{Detector: true, Labels: strings.Fields(labels)}))
		if got := fmt.Sprintf("%s %d", set.COCO.Categories, set.Train.boxes[1][0].Class); got != want || string(set.COCO.Images[set.Train.Paths()[0]]) != "9" {
			t.Errorf("%s: got %s, and the images %s", labels, got, set.COCO.Images)
		}
	}
}

func TestCrowdsAndDifficultObjectsAreSetApart(t *testing.T) {
	a, _ := vocOf(0, "")
	for _, all := range []files{
		{"a.jpg": "", "a.xml": strings.Replace(a, "cat </name>", "cat</name><difficult>1</difficult>", 1)},
		{"a.jpg": "", "a.json": strings.Replace(cocoOf("a.jpg", ""), `"id": 2,`, `"id": 2, "iscrowd": 1,`, 1)},
	} {
		for e := range must(Open(tree(t, all), Options{Detector: true})).Train.All(3) {
			if got := fmt.Sprint(e.Boxes, e.Difficult); got != "[{1 0.5 0.25 0.5 0.25}] [{0 0.125 0.5 0.25 1}]" {
				t.Errorf("got %s", got)
			}
		}
	}
}

func TestAFewStrayBoxesAreNamedAndManyAreRefused(t *testing.T) {
	good := strings.Repeat(yoloB, 30)
	a, _ := vocOf(0, "")
	for _, c := range []struct {
		file, content string
		boxes         int // or 0 for a refusal
		said          string
	}{
		{"a.txt", good + "0 .3 .3 0 0", 30, "a.txt:31: the box has zero size"},
		{"a.txt", good + "2 .3 .3 .1 .1\n0 320 240 9 9\nx", 30, "a.txt:32: 320 is outside"},
		{"a.txt", "dog .5 .5 .1 .1\n" + good, 30, "a.txt:1: the class must be its number"},
		{"a.txt", "A dog on a lawn.", 0, "a.txt:1: the class must be its number"},
		{"a.txt", good + "0 1.1 .5 .4 .4", 31, "a.txt:31: 1.1 is outside 0..1; the box is clipped"},
		{"a.txt", good + strings.Repeat("2 .3 .3 .1 .1\n", 15), 0, "15 of 45 boxes are wrong"},
		{"a.xml", strings.Replace(a, ">60.0<", ">6o<", 1), 1, "a.xml:2: bndbox's xmax"},
		{"a.xml", a[:200], 0, "a.xml:2: not a Pascal VOC annotation"},
		{"a.json", strings.Replace(cocoOf("a.jpg", ""), "[0, 0, 20, 40]", "[0, 0, 0.25, 1]", 1), 1, "annotation 2, of "},
		{"a.json", strings.Replace(cocoOf("a.jpg", ""), `"category_id": 3`, `"category_id": 4`, 1), 1, `there is no category "4"`},
		{"a.json", cocoOf("a.jpg", "")[:250], 0, "a.json: the file is cut off"},
		{"a.json", strings.Replace(cocoOf("a.jpg", ""), "[0, 0,", "[NaN, 0,", 1), 0, "JSON has no NaN"},
		{"a.json", cocoOf("a.jpg", "") + cocoOf("", "a.jpg"), 0, "cannot be joined"},
		{"a.txt", strings.Repeat("\n", boxLimits.lines+1), 0, "a.txt: longer than the limit"},
		{"a.txt", good + strings.Repeat("0 ", boxLimits.lineBytes), 0, "a.txt:31: the line is longer than the limit"},
		{"a.xml", strings.Repeat("<a>", maxTags+1), 0, "a.xml: more than the limit"},
		{"a.json", cocoOf("gone.jpg", ""), 0, "cannot find gone.jpg"},
	} {
		var said string
		options := Options{Detector: true, Classes: 2, Warn: func(message string) { said += message }}
		set, err := Open(tree(t, files{"a.jpg": "", c.file: c.content}), options)
		boxes := 0
		if err == nil {
			boxes = len(set.Train.boxes[0])
		}
		if said += fmt.Sprint(err); boxes != c.boxes || !strings.Contains(said, c.said) {
			t.Errorf("want %q, and got %d boxes and %s", c.said, boxes, said)
		}
	}
	if box, _ := newBox(0, 1.125, 0.5, 0.5, 0.5); box != (Box{0, 0.9375, 0.5, 0.125, 0.5}) {
		t.Errorf("clipped to %v", box)
	}
}

func FuzzNamedBoxes(f *testing.F) {
	a, _ := vocOf(0, "")
	f.Add(a)
	f.Add(cocoOf("a.jpg", "b.jpg"))
	f.Fuzz(func(t *testing.T, content string) {
		scenes := make([]scene, 1)
		if file, err := parseCOCO("fuzz", strings.NewReader(content)); err == nil {
			scenes, _ = file.scenes(Options{})
		} else {
			scenes[0].parseVOC(content)
		}
		for _, s := range scenes {
			for _, b := range s.truth(map[string]int{"cat": 0, "dog": 1}).boxes {
				if ok := min(b.W, b.H) > 0 && max(b.X, b.Y, b.W, b.H) < 1.01; !ok {
					t.Errorf("%q gave %v", content, b)
				}
			}
		}
	})
}
