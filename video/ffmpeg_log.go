package video

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/darknet/darknet/compute"
)

// ffmpegLog takes ffmpeg's standard error, and keeps what we need of it.
type ffmpegLog struct {
	line      []byte
	arrived   chan struct{} // signals a new time
	described chan struct{} // closed once the frames' format is known
	silent    bool          // no times come, so none is waited for again

	mutex sync.Mutex
	facts logFacts
	times []string // in microseconds, of the frames not yet read
}

type logFacts struct {
	complaint          string  // the first
	duration           bool    // the input states one, so it is no live stream
	seconds            float64 // that duration
	meanRate, baseRate float64
	bare               bool // it has no container, and from version 8 on its mean rate is only a default
	pixelShape         float64
	colours            string // the input's tags, such as "tv, bt709, progressive"
	inOutput           bool   // the log has come to describe the output
	format             rawFormat
}

// rate prefers the exact base rate, unless the video's rate varies and the mean is another.
func (f logFacts) rate() float64 {
	rate := f.baseRate
	if f.meanRate > 0 && !(f.bare && rate > 0) && !(math.Abs(rate/f.meanRate-1) < 0.01) {
		rate = f.meanRate
	}
	if rate > 0 && rate <= 1000 {
		return rate
	}
	return 0
}

func newFFmpegLog() *ffmpegLog {
	return &ffmpegLog{arrived: make(chan struct{}, 1), described: make(chan struct{})}
}

func (l *ffmpegLog) Write(p []byte) (int, error) {
	const longestLine = 4096
	for part := range bytes.Lines(p) {
		l.line = append(l.line, part[:min(len(part), longestLine-len(l.line))]...)
		if part[len(part)-1] == '\n' {
			l.read(strings.TrimSpace(string(l.line)))
			l.line = l.line[:0]
		}
	}
	return len(p), nil
}

func (l *ffmpegLog) read(line string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	after := func(key string) string {
		_, rest, _ := strings.Cut(line, key)
		word, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		return word
	}
	fromFilter := strings.HasPrefix(line, "[Parsed_showinfo")
	switch {
	case fromFilter && strings.Contains(line, " pts_time:"):
		l.times = append(l.times, after(" pts:"))
		select {
		case l.arrived <- struct{}{}:
		default:
		}
	case fromFilter && strings.Contains(line, "config in"):
		l.facts.baseRate = ratio(after("frame_rate:"), "/")
	case strings.HasPrefix(line, "[info]   Duration: "):
		l.facts.duration = !strings.HasPrefix(after("Duration:"), "N/A")
		l.facts.seconds = 0
		for part := range strings.SplitSeq(strings.TrimSuffix(after("Duration:"), ","), ":") {
			l.facts.seconds = 60*l.facts.seconds + number(part)
		}
	case strings.HasPrefix(line, "[info] Input #0, h264,"), strings.HasPrefix(line, "[info] Input #0, hevc,"):
		l.facts.bare = true
	case strings.HasPrefix(line, "[info] Output #0"):
		l.facts.inOutput = true
	case l.facts.inOutput && l.facts.format.channels == 0 && videoStream.MatchString(line) && strings.Contains(line, "rawvideo"):
		if l.facts.readFormat(line) {
			close(l.described)
		}
	case l.facts.meanRate == 0 && !l.facts.inOutput && videoStream.MatchString(line):
		if found := streamFormat.FindStringSubmatch(line); found != nil {
			l.facts.colours = cmp.Or(l.facts.colours, found[2])
		}
		if before, _, found := strings.Cut(line, " fps,"); found {
			l.facts.meanRate = number(before[strings.LastIndexByte(before, ' ')+1:])
		}
	case l.facts.complaint == "" && !strings.HasPrefix(line, "[image2pipe"): // which minds equal times, to no harm
		if found := complaintLine.FindStringSubmatch(line); found != nil {
			l.facts.complaint = withoutAddress(cmp.Or(found[1], found[2]))
		}
	}
}

// The log repeats files' names and titles, so a line is known by its start alone.
var (
	videoStream   = regexp.MustCompile(`^\[info\] +Stream #\d+:\d+[^:]*: Video: `)
	complaintLine = regexp.MustCompile(`^(?:\[[^\]]* @ \w+\] )*(?:\[(?:error|fatal)\] (.*)|\[warning\] (Packet corrupt.*))`)
)

// withoutAddress drops the input's name from the start of a message: it may hold a password.
func withoutAddress(message string) string {
	if name, rest, found := strings.Cut(message, ": "); found && strings.Contains(name, ":") {
		message = rest
	}
	if strings.Contains(message, "matches no streams") {
		return "there is no video in it"
	}
	return message
}

func number(s string) float64 {
	value, _ := strconv.ParseFloat(s, 64)
	return value
}

// ratio reads such as "30000/1001".
func ratio(s, separator string) float64 {
	over, under, _ := strings.Cut(s, separator)
	return number(over) / number(under)
}

// pixelFormats are those that a device reads. ffmpeg picks the one that is nearest to the video's.
const pixelFormats = "yuv420p|yuvj420p|yuv422p|yuvj422p|yuv444p|yuvj444p|rgb24"

// streamFormat finds such as ", yuv420p(tv, bt709, progressive), 720x576 [SAR 64:45".
var streamFormat = regexp.MustCompile(`, (\w+)(?:\(([^)]*)\))?, (\d{1,9})x(\d{1,9})(?: \[SAR (\d+:\d+))?`)

// readFormat takes the line that describes the output's stream, and reports whether it is understood.
func (f *logFacts) readFormat(line string) bool {
	found := streamFormat.FindStringSubmatch(line)
	if found == nil {
		return false
	}
	name, colours := found[1], found[2]
	f.format = rawFormat{width: int(number(found[3])), height: int(number(found[4])), channels: 3}
	if found[5] != "" {
		f.pixelShape = ratio(found[5], ":")
	}
	if name == "rgb24" {
		return true
	}
	encoding := y4mSamplings[strings.Trim(name, "yuvjp")]
	matrix, named := namedMatrix(colours)
	if !named {
		matrix, named = namedMatrix(f.colours) // before version 4.4 the output has no tags
	}
	if !strings.HasPrefix(name, "yuvj") && !strings.HasPrefix(colours, "pc") {
		if encoding |= compute.VideoRange; !named {
			matrix = usualMatrix(f.format.width, f.format.height)
		}
	}
	f.format.encoding = encoding | matrix
	return true
}

var matrices = map[string]compute.Encoding{
	"bt470bg": 0, "smpte170m": 0, "fcc": 0, "bt709": compute.BT709, "smpte240m": compute.BT709, "bt2020nc": compute.BT2020, "bt2020c": compute.BT2020,
}

// namedMatrix reads tags such as "tv, bt709/unknown/unknown", where the matrix is the first of three.
func namedMatrix(colours string) (compute.Encoding, bool) {
	for tag := range strings.SplitSeq(colours, ", ") {
		name, _, _ := strings.Cut(tag, "/")
		if matrix, named := matrices[name]; named {
			return matrix, true
		}
	}
	return 0, false
}

// waitForFormat is for when the first frame has come. ffmpeg logs its format before, through another pipe.
func (l *ffmpegLog) waitForFormat() (rawFormat, error) {
	select {
	case <-l.described:
		return l.has().format, nil
	case <-time.After(5 * time.Second):
		return rawFormat{}, errors.New("ffmpeg's log does not say what format its frames have")
	}
}

func (l *ffmpegLog) has() logFacts {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.facts
}

// waitForTime returns once the next frame's time is known. ffmpeg logs it before it writes the
// frame, but the two come through different pipes.
func (l *ffmpegLog) waitForTime() {
	for !l.silent {
		l.mutex.Lock()
		known := len(l.times) > 0
		l.mutex.Unlock()
		if known {
			return
		}
		select {
		case <-l.arrived:
		case <-time.After(5 * time.Second):
			l.silent = true
		}
	}
}

func (l *ffmpegLog) takeTime() (at time.Duration, known bool) {
	l.waitForTime()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.silent {
		l.times = nil
		return 0, false
	}
	microseconds, err := strconv.ParseInt(l.times[0], 10, 64)
	l.times = l.times[1:]
	return time.Duration(microseconds) * time.Microsecond, err == nil
}
