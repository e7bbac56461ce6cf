package main

import (
	"io"
	"os"
	"path/filepath"
)

// openLog makes all that is printed from now on go to the end of a file too.
func (a *app) openLog(args []string) (err error) {
	if a.logPath == "" {
		return nil
	}
	// The ending keeps a forgotten value from taking the next argument, and adding to a user's photo or cfg.
	if !hasEnding(a.logPath, ".log", ".txt") && filepath.Ext(a.logPath) != "" {
		return usagef("--log takes a file that ends in .log or .txt, not %s", a.logPath)
	}
	if err := prepareFile(a.logPath, args); err != nil {
		return err
	}
	if a.log, err = os.OpenFile(a.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
		a.stdout, a.stderr = io.MultiWriter(a.stdout, a.log), io.MultiWriter(a.stderr, a.log)
	}
	return err
}
