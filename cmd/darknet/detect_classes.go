package main

import (
	"cmp"
	"strconv"
	"strings"
)

// chooseClasses reads --only and --skip-classes.
func (d *detector) chooseClasses() error {
	if len(d.only)+len(d.skip) == 0 {
		return nil
	}
	d.wanted = map[int]bool{}
	for class := range d.names {
		d.wanted[class] = len(d.only) == 0
	}
	return cmp.Or(d.markClasses("--only", d.only, true), d.markClasses("--skip-classes", d.skip, false))
}

// markClasses takes names in any letter case, numbers, and ranges such as 5-8.
func (d *detector) markClasses(flag string, list []string, wanted bool) error {
	for _, typed := range list {
		typed, found := strings.TrimSpace(typed), false
		for class, name := range d.names {
			if strings.EqualFold(name, typed) {
				d.wanted[class], found = wanted, true
			}
		}
		if found {
			continue
		}
		from, to, _ := strings.Cut(typed, "-")
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(cmp.Or(to, typed))
		if firstErr != nil || lastErr != nil || first > last || last >= len(d.names) {
			const shown = 80
			return usagef("%s: the model has no class %q; it has %s", flag, typed, strings.Join(d.names[:min(len(d.names), shown)], ", "))
		}
		for class := first; class <= last; class++ {
			d.wanted[class] = wanted
		}
	}
	return nil
}
