package cfg

import (
	"fmt"
	"maps"
	"slices"

	"github.com/darknet/darknet/internal/text"
)

// Warn adds to Warnings a remark on a key whose value is not used as it stands.
func (s *Section) Warn(key, format string, args ...any) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if note := s.Errorf(key, format, args...).Error(); !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

// Warnings lists the keys that nothing has asked for, the repeated ones, and what Warn and
// ForTraining have heard.
func (s *Section) Warnings() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var warnings []string
	warn := func(e entry, format string, args ...any) {
		warnings = append(warnings, text.Errorf(s.File, e.line, format, args...).Error())
	}
	for _, e := range s.entries {
		if _, known := s.known[e.key]; !known {
			warn(e, "unknown key %.40q is ignored%s", e.key, s.suggestion(e.key))
		}
	}
	for _, e := range s.repeats {
		first := s.entries[s.index(e.key)]
		warn(e, "%.40s is repeated; the value in use is %.100s, from line %d", e.key, first.value, first.line)
	}
	if s.trainingErr != nil {
		warnings = append(warnings, s.trainingErr.Error()+"; the network runs, but cannot be trained")
	}
	return append(warnings, s.notes...)
}

func (s *Section) suggestion(unknown string) string {
	nearest := text.Nearest(unknown, slices.Sorted(maps.Keys(s.known)))
	if nearest == "" {
		return ""
	}
	inUse := s.known[nearest]
	if i := s.index(nearest); i >= 0 {
		inUse = s.entries[i].value
	}
	if inUse == nil || inUse == "" {
		return fmt.Sprintf("; the nearest known key is %s, which is not set", nearest)
	}
	return fmt.Sprintf("; the nearest known key is %s, whose value in use is %.100s", nearest, fmt.Sprint(inUse))
}
