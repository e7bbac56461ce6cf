package main

import (
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/darknet/darknet/internal/fixture"
	"github.com/darknet/darknet/internal/testfiles"
)

// readManual returns the README and the pages under docs, by their paths.
func readManual(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(testfiles.Repository(t, "docs/*.md"))
	pages := map[string]string{}
	for _, path := range append(paths, testfiles.Repository(t, "README.md")) {
		pages[path] = fixture.Read(t, path)
	}
	return pages
}

func TestEveryFlagIsInTheManual(t *testing.T) {
	var manual strings.Builder
	for _, page := range readManual(t) {
		manual.WriteString(page)
	}
	root := newRootCommand(&app{})
	for _, command := range append(root.Commands(), root) {
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && !regexp.MustCompile(`--`+flag.Name+`[^\w-]`).MatchString(manual.String()) {
				t.Errorf("no page mentions %s --%s", command.Name(), flag.Name)
			}
		})
	}
}

func TestTheCommandLinesShownAreUnderstood(t *testing.T) {
	texts, shown := readManual(t), 0
	for _, command := range newRootCommand(&app{}).Commands() {
		texts[command.Name()+" --help"] = command.Example
	}
	example := regexp.MustCompile(`(?m)^ +darknet ([^#<>|\\\n]+)`)
	for name, text := range texts {
		for _, match := range example.FindAllStringSubmatch(text, -1) {
			if strings.Contains(match[1], "[") { // a synopsis
				continue
			}
			shown++
			if err := parseOnly(strings.Fields(match[1])); err != nil {
				t.Errorf("%s: darknet %s: %v", filepath.Base(name), match[1], err)
			}
		}
	}
	if shown < 50 {
		t.Errorf("found only %d command lines", shown)
	}
}

func parseOnly(args []string) error {
	a := &app{stderr: io.Discard}
	root := newRootCommand(a)
	args, err := a.translate(root, args)
	if err != nil {
		return err
	}
	command, args, err := root.Find(args)
	if err != nil {
		return err
	}
	return command.ParseFlags(args)
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
	for path, page := range readManual(t) {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			if !exists(filepath.Join(filepath.Dir(path), match[1])) {
				t.Errorf("%s links to %s", filepath.Base(path), match[1])
			}
		}
	}
}
