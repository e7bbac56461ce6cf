package video

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ffmpegLog takes ffmpeg's standard error, and keeps what we need of it.
type ffmpegLog struct {
	line    []byte
	arrived chan struct{} // signals a new time
	silent  bool          // no times come, so none is waited for again

	mutex sync.Mutex
	facts logFacts
	times []string // in microseconds, of the frames not yet read
}

type logFacts struct {
	complaint          string // the first
	duration           bool   // the input states one, so it is no live stream
	meanRate, baseRate float64
}

// rate prefers the exact base rate, unless the video's rate varies and the mean is another.
func (f logFacts) rate() float64 {
	rate := f.baseRate
	if f.meanRate > 0 && !(math.Abs(rate/f.meanRate-1) < 0.01) {
		rate = f.meanRate
	}
	if rate > 0 && rate <= 1000 {
		return rate
	}
	return 0
}

func newFFmpegLog() *ffmpegLog { return &ffmpegLog{arrived: make(chan struct{}, 1)} }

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
		frames, seconds, _ := strings.Cut(after("frame_rate:"), "/")
		l.facts.baseRate = number(frames) / number(seconds)
	case strings.HasPrefix(line, "[info]   Duration: "):
		l.facts.duration = !strings.HasPrefix(after("Duration:"), "N/A")
	case strings.Contains(line, ": Video: ") && l.facts.meanRate == 0:
		if before, _, found := strings.Cut(line, " fps,"); found {
			l.facts.meanRate = number(before[strings.LastIndexByte(before, ' ')+1:])
		}
	case l.facts.complaint == "" && !strings.HasPrefix(line, "[image2pipe"): // which minds equal times, to no harm
		for _, level := range []string{"[error] ", "[fatal] ", "[warning] "} {
			if _, message, found := strings.Cut(line, level); found && (level != "[warning] " || strings.HasPrefix(message, "Packet corrupt")) {
				l.facts.complaint = withoutAddress(message)
			}
		}
	}
}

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
