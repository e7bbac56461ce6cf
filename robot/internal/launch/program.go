package launch

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/darknet/darknet/opencl/driver"
)

type recipe struct {
	context         *driver.Context
	source, options string
}

// program is shared by the queues with one recipe, since even a cached build takes many milliseconds.
type program struct {
	*driver.Program
	recipe recipe
	users  int
}

var (
	programsLock sync.Mutex
	programs     = map[recipe]*program{}
)

func acquire(r recipe) (*program, error) {
	programsLock.Lock()
	defer programsLock.Unlock()
	if programs[r] == nil {
		built, err := r.context.Build(r.source, r.options)
		if failure, ok := errors.AsType[*driver.BuildError](err); ok {
			failure.Log = relocate(failure.Log, r.source)
		}
		if err != nil {
			return nil, err
		}
		programs[r] = &program{Program: built, recipe: r}
	}
	programs[r].users++
	return programs[r], nil
}

func (p *program) release() {
	programsLock.Lock()
	defer programsLock.Unlock()
	if p.users--; p.users == 0 {
		p.Release()
		delete(programs, p.recipe)
	}
}

var place = regexp.MustCompile(`([^\s:]+):(\d+):(\d+):`)

// relocate applies a source's #line directives to the log of a compiler that ignores them.
func relocate(log, source string) string {
	var origins []string // of each line
	file, number, named := "", 0, map[string]bool{}
	for line := range strings.Lines(source) {
		origins, number = append(origins, fmt.Sprintf("%s:%d", file, number)), number+1
		if _, err := fmt.Sscanf(line, "#line %d %q", &number, &file); err == nil {
			named[file] = true
		}
	}
	return place.ReplaceAllStringFunc(log, func(match string) string {
		parts := place.FindStringSubmatch(match)
		line, _ := strconv.Atoi(parts[2])
		if named[parts[1]] || line < 1 || line > len(origins) {
			return match
		}
		return origins[line-1] + ":" + parts[3] + ":"
	})
}
