package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/original"
)

// app holds what all commands share: the streams and the flags that may stand everywhere.
// Results go to stdout; progress and notes go to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	device  darknet.DeviceOptions
	dialect compute.Dialect
	json    bool
	// set and model are for the commands that read a network.
	set   []string
	model modelFlag

	verbose bool
	logPath string
	log     *os.File

	original original.Request

	// started is set once the command line has been parsed: every error before that is one of usage.
	started      bool
	notes        sync.Mutex
	printFailure atomic.Pointer[error]
}

func (a *app) start(args []string) (err error) {
	if a.dialect, err = compute.ParseDialect(string(a.dialect)); err != nil {
		return err
	}
	if err := a.device.Validate(); err != nil {
		return err
	}
	for _, setting := range a.set {
		if !strings.Contains(setting, "=") {
			return fmt.Errorf("--set takes key=value, not %q", setting)
		}
	}
	a.device.Warn = a.warn
	a.started = true
	return a.openLog(args)
}

// translate turns a command line of the original Darknet into ours.
func (a *app) translate(root *cobra.Command, args []string) (ours []string, err error) {
	ours, a.original, err = original.Translate(root, args, a.warn)
	return ours, err
}

// openDevice opens the device that the flags name. The caller closes it.
func (a *app) openDevice() (compute.Device, error) { return darknet.OpenDevice(a.device) }

// printf prints a result. If that fails, so does the command when it ends.
func (a *app) printf(format string, args ...any) {
	if _, err := fmt.Fprintf(a.stdout, format, args...); err != nil {
		a.printFailure.CompareAndSwap(nil, &err)
	}
}

// printJSON prints a result as one line of JSON.
func (a *app) printJSON(result any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// notef prints one line that is not a result. Any goroutine may call it.
func (a *app) notef(format string, args ...any) {
	a.notes.Lock()
	defer a.notes.Unlock()
	if isTerminal(a.stderr) {
		fmt.Fprint(a.stderr, "\r\x1b[K") // a progress bar may stand on the line
	}
	fmt.Fprintf(a.stderr, format+"\n", args...)
}

func (a *app) note(message string) { a.notef("%s", message) }
func (a *app) warn(message string) { a.notef("warning: %s", message) }

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func printEachJSON[T any](a *app, results []T) error {
	for _, result := range results {
		if err := a.printJSON(result); err != nil {
			return err
		}
	}
	return nil
}

// closeInto is for defer. It keeps the first error.
func closeInto(err *error, c io.Closer) {
	if closing := c.Close(); *err == nil {
		*err = closing
	}
}

// options returns the library's options for the flags that all commands share.
func (a *app) options() darknet.Options {
	return darknet.Options{Device: a.device, Dialect: a.dialect, PreferAlexeyAB: a.original.AlexeyAB, Set: a.set}
}
