package cfg

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/darknet/darknet/internal/text"
)

// Section is a name in brackets and the keys below it. Names and keys are in lower case.
//
// The getters return their fallback for a key that is absent. A bad value gives the fallback too and
// is remembered, so a reader takes all its keys and then checks Err once.
type Section struct {
	File string
	Name string
	Line int

	entries []entry
	repeats []entry         // as in Darknet, the first value of a key is the one in use
	wrapped strings.Builder // the last entry's value, if it is a list that goes on over further lines

	mutex            sync.Mutex
	known            map[string]any // the keys that were asked for, with their fallbacks
	err, trainingErr error
	notes            []string // see Warn
}

type entry struct {
	key, value string
	line       int
}

func newSection(file, name string, line int) *Section {
	return &Section{File: file, Name: strings.ToLower(name), Line: line, known: map[string]any{}}
}

func (s *Section) add(line string, number int) error {
	key, value, found := strings.Cut(line, "=")
	e := entry{strings.ToLower(text.Trim(key)), text.Trim(value), number}
	switch last := len(s.entries) - 1; {
	case !found && last >= 0 && strings.HasSuffix(s.entries[last].value, ","):
		if s.wrapped.Len() == 0 {
			s.wrapped.WriteString(s.entries[last].value)
		}
		s.wrapped.WriteString(line)
		s.entries[last].value = s.wrapped.String()
	case !found || e.key == "":
		return text.Errorf(s.File, number, "%.40q is neither a [section] nor key=value", line)
	case len(s.entries)+len(s.repeats) == maxKeys:
		return text.Errorf(s.File, number, "more than %d keys in one section", maxKeys)
	case s.Has(e.key):
		s.repeats = append(s.repeats, e)
	default:
		s.wrapped.Reset()
		s.entries = append(s.entries, e)
	}
	return nil
}

func (s *Section) index(key string) int {
	return slices.IndexFunc(s.entries, func(e entry) bool { return e.key == key })
}

// Has reports whether the key is there. It does not count as asking for it.
func (s *Section) Has(key string) bool { return s.index(key) >= 0 }

// Peek returns a key's text, or "". It does not count as asking for it.
func (s *Section) Peek(key string) string {
	if i := s.index(key); i >= 0 {
		return s.entries[i].value
	}
	return ""
}

// Set gives a key a value, in place of the file's. Call it before the section is read.
func (s *Section) Set(key, value string) {
	e := entry{strings.ToLower(text.Trim(key)), text.Trim(value), s.Line}
	if i := s.index(e.key); i >= 0 {
		s.entries[i].value = e.value
	} else {
		s.entries = append(s.entries, e)
	}
}

// Known keeps keys out of the warnings: those that are read later, or that change no result.
func (s *Section) Known(keys ...string) {
	for _, key := range keys {
		s.ask(key, nil)
	}
}

func (s *Section) ask(key string, fallback any) (string, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.known[key] == nil {
		s.known[key] = fallback
	}
	if i := s.index(key); i >= 0 {
		return s.entries[i].value, true
	}
	return "", false
}

// String returns a key's text.
func (s *Section) String(key, fallback string) string {
	if value, found := s.ask(key, fallback); found {
		return value
	}
	return fallback
}

// Choice returns a key's text in lower case. It must be the fallback or one of the others.
func (s *Section) Choice(key, fallback string, others ...string) string {
	value := strings.ToLower(s.String(key, fallback))
	if value != fallback && !slices.Contains(others, value) {
		s.Fail(key, "unknown %s %.40q: use one of %s, %s", key, value, fallback, strings.Join(others, ", "))
		return fallback
	}
	return value
}

// Int returns a whole number.
func (s *Section) Int(key string, fallback int) int { return one(s, key, fallback, text.ParseInt) }

// IntIn returns a whole number that must lie from low to high.
func (s *Section) IntIn(key string, fallback, low, high int) int {
	return within(s, key, s.Int(key, fallback), low, high)
}

// Bool reports whether a key is a whole number other than 0.
func (s *Section) Bool(key string) bool { return s.Int(key, 0) != 0 }

// Float returns a number.
func (s *Section) Float(key string, fallback float32) float32 {
	return one(s, key, fallback, parseFloat32)
}

// FloatIn returns a number that must lie from low to high.
func (s *Section) FloatIn(key string, fallback, low, high float32) float32 {
	return within(s, key, s.Float(key, fallback), low, high)
}

// Ints returns a list of whole numbers with commas between them, or nil.
func (s *Section) Ints(key string) []int { return list(s, key, text.ParseInt) }

// Floats returns a list of numbers with commas between them, or nil.
func (s *Section) Floats(key string) []float32 { return list(s, key, parseFloat32) }

func parseFloat32(word string) (float32, error) {
	value, err := text.ParseFloat(word)
	if max(value, -value) > 3.4e38 {
		return 0, fmt.Errorf("%.40q is too large", word)
	}
	return float32(value), err
}

func one[T any](s *Section, key string, fallback T, parse func(string) (T, error)) T {
	word, found := s.ask(key, fallback)
	if !found {
		return fallback
	}
	value, err := parse(word)
	if err != nil {
		s.Fail(key, "%s: %v", key, err)
		return fallback
	}
	return value
}

func within[T int | float32](s *Section, key string, value, low, high T) T {
	if value < low || value > high {
		s.Fail(key, "%s is %v, but must be from %v to %v", key, value, low, high)
	}
	return min(max(value, low), high)
}

func list[T any](s *Section, key string, parse func(string) (T, error)) []T {
	words, _ := s.ask(key, nil)
	var values []T
	for word := range strings.SplitSeq(words, ",") {
		if word = text.Trim(word); word == "" {
			continue
		}
		value, err := parse(word)
		if err != nil {
			s.Fail(key, "%s: %v", key, err)
			return nil
		}
		values = append(values, value)
	}
	return values
}

// Errorf returns an error that names the file and the key's line, or without that key the section's.
func (s *Section) Errorf(key, format string, args ...any) error {
	line := s.Line
	if i := s.index(key); i >= 0 {
		line = s.entries[i].line
	}
	return text.Errorf(s.File, line, format, args...)
}

// Fail remembers an Errorf for Err, unless there is one already.
func (s *Section) Fail(key, format string, args ...any) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.err == nil {
		s.err = s.Errorf(key, format, args...)
	}
}

// Refuse fails if any of the keys is there with a value other than 0. It is for settings that would
// change the result and are not supported.
func (s *Section) Refuse(keys ...string) {
	for _, key := range keys {
		if s.Float(key, 0) != 0 {
			s.Fail(key, "%s in [%s] is not supported", key, s.Name)
		}
	}
}

// Err returns the first failure.
func (s *Section) Err() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.err
}
