package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/darknet/darknet/internal/fixture"
	"github.com/darknet/darknet/internal/testfiles"
)

const alone = " --device host --threads 1"

// enterSaving enters a copy of the release's folder, and returns a command that writes in out/.
func enterSaving(t *testing.T, job string) (line string) {
	released, model := testfiles.Repository(t, "testdata/released/folder"), testfiles.Repository(t, "testdata/formats/quantized-1.int8")
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", os.DirFS(released)); err != nil {
		t.Fatal(err)
	}
	if job == "fine-tuning" {
		return "train --model stored/detector.weights colours.data --epochs 60 --checkpoint-every 1ms --resume --out out" + alone
	}
	needInt8(t)
	fixture.Write(t, "source.int8", fixture.Read(t, model))
	return "quantize --model source.int8 colours.data --out out/model.int8" + alone
}

// savedModels returns the content of each model in out/.
func savedModels(t *testing.T) map[string]string {
	models := map[string]string{}
	paths, _ := filepath.Glob("out/*")
	for _, path := range paths {
		if hasEnding(path, ".weights", ".int8") {
			models[path] = fixture.Read(t, path)
		}
	}
	return models
}

func TestAKilledJobEndsAsAnUnbrokenOneWhenItIsRunAgain(t *testing.T) {
	for _, job := range []string{"fine-tuning", "quantizing"} {
		t.Run(job, func(t *testing.T) {
			line, start := enterSaving(t, job), time.Now()
			if output, err := process(t, line).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			length, random, want := time.Since(start), rand.New(rand.NewPCG(2, 2)), savedModels(t)
			for range *kills {
				command, moment := process(t, line), time.Duration(random.Float64()*float64(length))
				if err := os.RemoveAll("out"); err != nil {
					t.Fatal(err)
				}
				if err := command.Start(); err != nil {
					t.Fatal(err)
				}
				time.Sleep(moment)
				_, _ = command.Process.Kill(), command.Wait() // it may have finished
				if runCommand(t, line).succeeds(); len(want) == 0 || !maps.Equal(savedModels(t), want) {
					t.Errorf("killed after %v: the models differ", moment)
				}
			}
		})
	}
}

func TestAJobThatCannotWriteKeepsWhatWasSaved(t *testing.T) {
	for job, early := range map[string]string{"fine-tuning": " --steps 10", "quantizing": ""} {
		t.Run(job, func(t *testing.T) {
			line := enterSaving(t, job)
			runCommand(t, line+early).succeeds()
			saved := savedModels(t)
			for blocks, want := range map[int]string{0: "cannot write in the folder out: file too large", 8: "write out/"} {
				command := process(t, line)
				command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", fmt.Sprintf(`ulimit -f %d && exec "$0" "$@"`, blocks)}, command.Args...)
				output, _ := command.CombinedOutput()
				if text := string(output); command.ProcessState.ExitCode() != exitFailure || !strings.Contains(text, want) || !strings.Contains(text, "file too large") {
					t.Errorf("ended with %v and without %q:\n%s", command.ProcessState, want, output)
				}
				if len(saved) == 0 || !maps.Equal(savedModels(t), saved) {
					t.Errorf("with room for %d blocks, the models have changed", blocks)
				}
			}
			if again := runCommand(t, line).succeeds(); early != "" {
				again.notes("resuming")
			}
		})
	}
}

func TestAKilledDownloadGoesOnWhereItEnded(t *testing.T) {
	const sent = 100_000
	for line, part := range map[string]string{
		"models pull resnet18":      "models/*.part",
		"train cfg/cifar-small.cfg": "darknet/cifar/*/*.part",
	} {
		t.Run(line, func(t *testing.T) {
			t.Chdir(t.TempDir())
			asked := make(chan string, 8)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if asked <- r.Header.Get("Range"); r.Header.Get("Range") != "" {
					http.NotFound(w, r)
					return
				}
				_, _ = w.Write(make([]byte, sent))
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}))
			defer server.Close()
			cache := t.TempDir()
			for name, value := range map[string]string{
				"HF_ENDPOINT": server.URL, "DARKNET_CIFAR_URL": server.URL, "XDG_CACHE_HOME": cache, "DARKNET_MODELS": cache + "/models",
				"DARKNET_DATA": "", "HF_HUB_OFFLINE": "",
			} {
				t.Setenv(name, value)
			}
			command := process(t, line+alone)
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			for deadline := time.Now().Add(time.Minute); sizeOf(filepath.Join(cache, part)) < sent && time.Now().Before(deadline); {
				time.Sleep(5 * time.Millisecond)
			}
			_, _ = command.Process.Kill(), command.Wait()
			runCommand(t, line).exits(exitFailure).notes("404")
			if first, second := <-asked, <-asked; first != "" || second != fmt.Sprintf("bytes=%d-", sent) {
				t.Errorf("the runs asked for the ranges %q and %q", first, second)
			}
		})
	}
}

// sizeOf adds up the files that match a pattern.
func sizeOf(pattern string) (bytes int64) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}
