package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/darknet/darknet/weights"
)

// The second layer alone has batch norm, so the rolling statistics are the values from 8+8*27+20 on.
const (
	sharedCfg = "[net]\nwidth=8\nheight=8\nchannels=3\nmin_crop=8\nmax_crop=8\nbatch=64\nlearning_rate=0.1\nmax_batches=1000000\n" +
		"[conv]\nfilters=8\nsize=3\nactivation=leaky\n[conv]\nfilters=10\nbatch_normalize=1\nactivation=linear\n[avgpool]\n[softmax]\n"
	firstRolling, endRolling = 8 + 8*27 + 20, 8 + 8*27 + 40
)

// launchers keep their ranks on this machine, talking through shared memory and loopback.
var launchers = map[string][]string{
	"Open MPI": {"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
		"--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1"},
	"MPICH": {"mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1", "-genv", "UCX_TLS", "self,sm"},
}

// TestWorkerProcess is the command, for the processes that the tests below start. In its arguments
// RANK stands for its rank.
func TestWorkerProcess(t *testing.T) {
	line := os.Getenv("DARKNET_TEST_WORKER")
	if line == "" {
		t.Skip("only other tests run this")
	}
	rank := cmp.Or(os.Getenv("OMPI_COMM_WORLD_RANK"), os.Getenv("PMI_RANK"), "0")
	if err := os.WriteFile("pid-"+rank, []byte(strconv.Itoa(os.Getpid())), 0o666); err != nil {
		t.Fatal(err)
	}
	os.Args = strings.Fields("darknet " + strings.ReplaceAll(line, "RANK", rank))
	main()
}

// job is a run of train in a folder of its own.
type job struct {
	*testing.T
	folder string
	output bytes.Buffer
}

func newJob(t *testing.T) *job {
	j := &job{T: t, folder: t.TempDir()}
	if err := os.WriteFile(filepath.Join(j.folder, "net.cfg"), []byte(sharedCfg), 0o666); err != nil {
		t.Fatal(err)
	}
	return j
}

// command runs one process if the launcher is nil.
func (j *job) command(launcher []string, ranks int, flags string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		j.Fatal(err)
	}
	line := []string{self, "-test.run=^TestWorkerProcess$"}
	if launcher != nil {
		if _, err := exec.LookPath(launcher[0]); err != nil && os.Getenv("CI") != "true" {
			j.Skip(err)
		}
		line = slices.Concat(launcher, []string{"-n", strconv.Itoa(ranks)}, line)
	}
	ctx, cancel := context.WithTimeout(j.Context(), 5*time.Minute)
	j.Cleanup(cancel)
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) } // a launcher then ends its ranks
	command.Env = append(os.Environ(), "DARKNET_TEST_WORKER=train net.cfg --data synthetic --device host "+flags)
	j.output.Reset()
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = j.folder, &j.output, &j.output, 10*time.Second
	return command
}

func (j *job) finish(command *exec.Cmd) *weights.File {
	j.Helper()
	if err := command.Run(); err != nil {
		j.Fatalf("%v\n%s", err, &j.output)
	}
	file, err := weights.Load(filepath.Join(j.folder, "backup", "net.weights"))
	if err != nil {
		j.Fatal(err)
	}
	return file
}

func (j *job) expectOutput(parts ...string) {
	j.Helper()
	for _, part := range parts {
		if !strings.Contains(j.output.String(), part) {
			j.Errorf("the output lacks %q:\n%s", part, &j.output)
		}
	}
}

// expectWeightsOfSubdivisions compares four steps of several workers with those of one.
func (j *job) expectWeightsOfSubdivisions(workers int, command *exec.Cmd) {
	got := j.finish(command)
	j.expectOutput(fmt.Sprintf("on %d workers", workers), "on 2000 images")
	if count := strings.Count(j.output.String(), "wrote "); count != 1 {
		j.Errorf("%d workers report", count)
	}
	want := j.finish(j.command(nil, 1, fmt.Sprintf("--steps 4 --set subdivisions=%d", workers)))
	for i := range want.Values {
		expected, tolerance := float64(want.Values[i]), 1e-5
		if i >= firstRolling && i < endRolling {
			// They move once a step, where the subdivisions move them once each.
			expected, tolerance = expected*(1-math.Pow(0.99, 4))/(1-math.Pow(0.99, 4*float64(workers))), 1e-4
		}
		if !(math.Abs(float64(got.Values[i])-expected) <= tolerance) {
			j.Fatalf("value %d is %v, want %v", i, got.Values[i], expected)
		}
	}
}

func TestRanksGiveTheWeightsOfSubdivisions(t *testing.T) {
	for family, launcher := range launchers {
		for _, ranks := range []int{2, 4} {
			t.Run(fmt.Sprint(family, " ", ranks), func(t *testing.T) {
				j := newJob(t)
				j.expectWeightsOfSubdivisions(ranks, j.command(launcher, ranks, "--steps 4"))
			})
		}
	}
}

// MPICH can treat the ranks of one machine as several machines'. Of three machines, one has two ranks.
func TestRanksOnSeveralMachinesGiveTheSameWeights(t *testing.T) {
	for _, machines := range []string{"2", "3"} {
		j := newJob(t)
		launcher := slices.Concat(launchers["MPICH"], []string{"-genv", "MPIR_CVAR_NUM_CLIQUES", machines})
		j.expectWeightsOfSubdivisions(4, j.command(launcher, 4, "--steps 4"))
	}
}

func TestTwoDevicesGiveTheWeightsOfSubdivisions(t *testing.T) {
	needPoCL(t)
	j := newJob(t)
	command := j.command(nil, 1, "--steps 4 --device opencl:0,1 --precision fp32")
	command.Env = append(command.Env, "POCL_DEVICES=pthread pthread")
	j.expectWeightsOfSubdivisions(2, command)
}

func TestRanksThatDisagreeAreRefused(t *testing.T) {
	j := newJob(t)
	if err := j.command(launchers["MPICH"], 2, "--steps 1 --set decay=RANK").Run(); err == nil {
		t.Error("the job has succeeded")
	}
	j.expectOutput("worker 1 differs from worker 0 in the cfg")
}

func TestALostRankEndsTheJobAndAnotherNumberResumesIt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs signals")
	}
	for _, test := range []struct {
		family  string
		signal  os.Signal
		message string
	}{
		{"Open MPI", os.Kill, "signal 9"},
		{"MPICH", os.Kill, "BAD TERMINATION"},
		{"MPICH", os.Interrupt, "--resume goes on"},
	} {
		t.Run(fmt.Sprint(test.family, " ", test.signal), func(t *testing.T) {
			j := newJob(t)
			command := j.command(launchers[test.family], 2, "--checkpoint-every 10ms")
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			ended := make(chan error, 1)
			go func() { ended <- command.Wait() }()
			for j.read("backup/net.checkpoint") == "" && len(ended) == 0 {
				time.Sleep(20 * time.Millisecond)
			}
			if len(ended) > 0 {
				t.Fatalf("the job has ended by itself:\n%s", &j.output)
			}
			j.signalRank(1, test.signal)
			if err := <-ended; err == nil {
				t.Error("the job has succeeded")
			}
			j.expectOutput(test.message)

			steps := strings.Count(j.read("backup/net.log"), "\n") + 2
			saved := j.finish(j.command(launchers["Open MPI"], 4, fmt.Sprintf("--resume --steps %d", steps)))
			j.expectOutput("resuming from")
			if lines := strings.Count(j.read("backup/net.log"), "\n"); saved.Seen != int64(64*steps) || lines != steps {
				t.Errorf("%d steps have left %d lines and a counter of %d", steps, lines, saved.Seen)
			}
		})
	}
}

func (j *job) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(j.folder, name)) // a file that is not there yet is empty
	return string(content)
}

func (j *job) signalRank(rank int, signal os.Signal) {
	pid, err := strconv.Atoi(j.read(fmt.Sprint("pid-", rank)))
	if err != nil {
		j.Fatal(err)
	}
	process, err := os.FindProcess(pid)
	if err == nil {
		err = process.Signal(signal)
	}
	if err != nil {
		j.Fatal(err)
	}
}
