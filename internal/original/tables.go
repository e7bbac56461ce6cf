package original

import "strings"

// command is one of the original's commands in terms of ours.
type command struct {
	ours     string // the command and its fixed flags
	places   string // the kinds of argument in order, the optional ones in brackets
	alexeyAB bool
	// noInput stands in for an INPUT that is left out.
	noInput string
}

var commands = map[string]command{
	"classifier train":      {ours: "train", places: "DATA CFG [WEIGHTS]"},
	"classifier valid":      {ours: "eval", places: "DATA CFG WEIGHTS"},
	"classifier predict":    {ours: "classify", places: "DATA CFG WEIGHTS [INPUT]", noInput: "--paths-from-stdin"},
	"classifier demo":       {ours: "classify --camera=0", places: "DATA CFG WEIGHTS [INPUT]"},
	"detector demo":         {ours: "detect --camera=0", places: "DATA CFG WEIGHTS [INPUT]"},
	"detector train":        {ours: "train", places: "DATA CFG [WEIGHTS]"},
	"detector test":         {ours: "detect", places: "DATA CFG WEIGHTS [INPUT]", noInput: "--paths-from-stdin"},
	"detector map":          {ours: "eval", places: "DATA CFG WEIGHTS", alexeyAB: true},
	"detector recall":       {ours: "recall", places: "DATA CFG WEIGHTS"},
	"detector valid":        {ours: "results", places: "DATA CFG WEIGHTS"},
	"detector calc_anchors": {ours: "anchors", places: "DATA", alexeyAB: true},
	"yolo test":             {ours: "detect --thresh=0.2 --nms=0.4", places: "CFG WEIGHTS [INPUT]", noInput: "--paths-from-stdin"},
}

// flag is one of the original's flags, which have one dash.
type flag struct {
	// ours is our flag, followed by the start of the value if there is one. It is empty for
	// -dont_show, which is a field of Request.
	ours     string
	alexeyAB bool
}

var flags = map[string]flag{
	"-i":                {ours: "--device=opencl:"},
	"-gpus":             {ours: "--device=opencl:"},
	"-nogpu":            {ours: "--device=host"},
	"-clear":            {ours: "--clear"},
	"-t":                {ours: "--top="},
	"-thresh":           {ours: "--thresh="},
	"-hier":             {ours: "--tree-thresh="},
	"-out":              {ours: "--out="},
	"-nms":              {ours: "--nms="},
	"-verbose":          {ours: "--verbose"},
	"-log":              {ours: "--log="},
	"-skip-classes":     {ours: "--skip-classes=", alexeyAB: true},
	"-save-weights":     {ours: "--snapshot-every=", alexeyAB: true},
	"-mAP_epochs":       {ours: "--validate-epochs=", alexeyAB: true},
	"-json_port":        {ours: "--json-port=", alexeyAB: true},
	"-map":              {ours: "--validate", alexeyAB: true},
	"-topk":             {ours: "--validate", alexeyAB: true},
	"-ext_output":       {ours: "--boxes", alexeyAB: true},
	"-letter_box":       {ours: "--letterbox", alexeyAB: true},
	"-save_labels":      {ours: "--save-labels", alexeyAB: true},
	"-iou_thresh":       {ours: "--iou=", alexeyAB: true},
	"-points":           {ours: "--points=", alexeyAB: true},
	"-num_of_clusters":  {ours: "--count=", alexeyAB: true},
	"-width":            {ours: "--width=", alexeyAB: true},
	"-height":           {ours: "--height=", alexeyAB: true},
	"-c":                {ours: "--camera="},
	"-prefix":           {ours: "--frame-prefix="},
	"-out_filename":     {ours: "--out=", alexeyAB: true},
	"-json_file_output": {ours: "--results=", alexeyAB: true},
	"-mjpeg_port":       {ours: "--view=", alexeyAB: true},
	"-time_limit_sec":   {ours: "--time-limit=", alexeyAB: true},
	"-benchmark":        {ours: "--only-rates", alexeyAB: true},
	"-dont_show":        {alexeyAB: true},
	// No command of ours has these, so they are taken with a warning.
	"-s":                {ours: "--none="},
	"-avg":              {ours: "--none="},
	"-w":                {ours: "--none="},
	"-fps":              {ours: "--none="},
	"-avgframes":        {ours: "--none=", alexeyAB: true},
	"-fullscreen":       {ours: "--none"},
	"-chart":            {ours: "--none=", alexeyAB: true},
	"-show":             {ours: "--none", alexeyAB: true},
	"-show_imgs":        {ours: "--none", alexeyAB: true},
	"-dontuse_opencv":   {ours: "--none", alexeyAB: true},
	"-benchmark_layers": {ours: "--none", alexeyAB: true},
	"-heatmaps":         {ours: "--none", alexeyAB: true},
	"-random":           {ours: "--none", alexeyAB: true},
	"-trace":            {ours: "--none"},
	"-nocolor":          {ours: "--none"},
	"-http_post_host":   {ours: "--none=", alexeyAB: true},
	"-dontdraw_bbox":    {ours: "--none", alexeyAB: true},
}

// textFlags are those of the command rnn, where -seed is a text.
var textFlags = map[string]flag{
	"-file": {ours: "--file="}, "-seed": {ours: "--prompt="}, "-len": {ours: "--length="}, "-temp": {ours: "--temperature="}, "-srand": {ours: "--seed="},
}

// bare is a flag's name as hank-ai's fork reads it: in any case, and without dashes or underscores.
func bare(name string) string {
	return strings.ToLower(separators.Replace(name))
}

var separators = strings.NewReplacer("-", "", "_", "")

// usualSpelling returns the name in flags that a typed one stands for, or "".
func usualSpelling(typed string) string {
	for name := range flags {
		if strings.HasPrefix(typed, "-") && bare(typed) == bare(name) && len(name) > 2 {
			return name
		}
	}
	return ""
}

func (f flag) takesValue() bool {
	return strings.HasSuffix(f.ours, "=") || strings.HasSuffix(f.ours, ":")
}
