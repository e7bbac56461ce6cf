package main

import (
	"io"
	"os"
)

// openLog makes all that is printed from now on go to the end of a file too.
func (a *app) openLog() (err error) {
	if a.logPath == "" {
		return nil
	}
	if a.log, err = os.OpenFile(a.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
		a.stdout, a.stderr = io.MultiWriter(a.stdout, a.log), io.MultiWriter(a.stderr, a.log)
	}
	return err
}
