package launch

import (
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
