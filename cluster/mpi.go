package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/darknet/darknet/internal/collective"
)

// defaultPatience is how long a worker waits for the others, unless DARKNET_MPI_TIMEOUT says otherwise.
// Launchers end a job whose rank has died, so this is for a machine that hangs or drops off the network.
const defaultPatience = 30 * time.Minute

// Launched reports whether an MPI launcher started this process as one of several.
func Launched() bool {
	size := launchedSize()
	return size > 1 || size == 0 && os.Getenv("PMIX_RANK") != ""
}

// launchedSize is the number of ranks by the launcher's word, or 0.
func launchedSize() int {
	size, _ := strconv.Atoi(cmp.Or(os.Getenv("OMPI_COMM_WORLD_SIZE"), os.Getenv("PMI_SIZE"), os.Getenv("SLURM_STEP_NUM_TASKS")))
	if os.Getenv("OMPI_COMM_WORLD_SIZE")+os.Getenv("PMI_SIZE")+os.Getenv("PMIX_RANK") == "" {
		return 0
	}
	return size
}

var joined atomic.Bool

// Join returns this process's place among those that an MPI launcher started. MPI allows it once in
// a process. DARKNET_MPI_LIBRARY names the library, where the usual names do not find it.
func Join() (*Worker, error) {
	patience, err := time.ParseDuration(cmp.Or(os.Getenv("DARKNET_MPI_TIMEOUT"), defaultPatience.String()))
	if err != nil || patience <= 0 {
		return nil, errors.New("DARKNET_MPI_TIMEOUT must be a time such as 90s or 2h")
	}
	if joined.Swap(true) {
		return nil, errors.New("a process can join an MPI job only once")
	}
	m := &mpi{calls: make(chan func() error), results: make(chan error, 1), patience: patience, timer: time.NewTimer(patience)}
	go m.serve()
	w := &Worker{transport: m}
	if err := m.call(func() (err error) {
		if m.library, err = loadLibrary(); err == nil {
			w.rank, w.size, err = m.library.start()
		}
		return err
	}); err != nil {
		return nil, err
	}
	if expected := launchedSize(); expected != 0 && expected != w.size {
		return nil, fmt.Errorf("the launcher started %d ranks, but the MPI library sees %d: "+
			"they are of different families, so set DARKNET_MPI_LIBRARY to the launcher's own", expected, w.size)
	}
	if err := w.findNeighbours(); err != nil {
		return nil, err
	}
	return w, m.call(func() (err error) {
		m.window, err = m.library.openWindow(w.rank, w.size, w.Threads())
		return err
	})
}

var allowedCores = regexp.MustCompile(`Cpus_allowed:.*`)

// findNeighbours counts the ranks on this machine, and those that a launcher bound to the same cores.
func (w *Worker) findNeighbours() error {
	machine, _ := os.Hostname()                   // machines without a name count as one
	status, _ := os.ReadFile("/proc/self/status") // elsewhere than on Linux, ranks count as unbound
	own := machine + "\n" + string(allowedCores.Find(status))
	places, err := collective.Gather(w, []byte(own))
	for rank, place := range places {
		if rank < w.rank && strings.HasPrefix(string(place), machine+"\n") {
			w.localRank++
		}
		if string(place) == own {
			w.sharing++
		}
	}
	return err
}

// mpi makes every call on one thread, which is all that some libraries allow.
type mpi struct {
	library  *library
	window   *window // may be nil
	calls    chan func() error
	results  chan error
	patience time.Duration
	timer    *time.Timer
	failure  error // once set, the thread takes no more calls
}

func (m *mpi) serve() {
	runtime.LockOSThread()
	for call := range m.calls {
		m.results <- call()
	}
}

func (m *mpi) call(call func() error) error {
	if m.failure != nil {
		return m.failure
	}
	m.calls <- call
	m.timer.Reset(m.patience)
	select {
	case err := <-m.results:
		return err
	case <-m.timer.C:
		m.failure = fmt.Errorf("the other ranks have not answered for %v: one may have hung or lost its network", m.patience)
		return m.failure
	}
}

func (m *mpi) sum(values []float32) error {
	return m.call(func() error {
		if m.window != nil {
			return m.window.sum(values)
		}
		return m.library.sum(m.library.world, values)
	})
}

func (m *mpi) leave(cause error) error {
	if cause != nil {
		return m.call(m.library.abort)
	}
	err := m.call(m.library.finish)
	m.failure = errors.New("this rank has left the MPI job")
	return err
}
