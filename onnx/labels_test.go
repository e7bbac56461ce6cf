package onnx

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"
)

func TestLabelsKeepTheirText(t *testing.T) {
	for text, want := range map[string][]string{
		`{0: "men's", 1: 'it\'s 5"', 2: 'a\\b', 3: 'no\xa0break', 4: 'ñ: #1'}`: {"men's", `it's 5"`, `a\b`, "no\u00a0break", "ñ: #1"},
		`{"1": "\ud83d\udc15", "0": "a\/b"}`:                                   {"a/b", "🐕"},
		"[\r\n\t\"null\",\r\n\t\"007\"\r\n]":                                   {"null", "007"},
		`['cat', 'dog']`:                                                       {"cat", "dog"},
		`[cat, dog]`:                                                           {"cat", "dog"},
		`80`:                                                                   nil,
	} {
		if got := parseLabels(text); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

func FuzzLabels(f *testing.F) {
	f.Add(`{0: 'a\'', 1: "b"}`, "\x7f\u0085<b>")
	f.Fuzz(func(t *testing.T, a, b string) {
		parseLabels(a)
		exported, err := json.Marshal([]string{a, b})
		if got := parseLabels(string(exported)); utf8.ValidString(a) && utf8.ValidString(b) && !slices.Equal(got, []string{a, b}) {
			t.Errorf("%s gives %q (%v)", exported, got, err)
		}
	})
}
