// Classify names what photos show, with the built-in CIFAR-10 model.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/darknet/darknet"
)

func main() {
	paths := os.Args[1:]
	if len(paths) == 0 {
		log.Fatal("usage: classify PHOTO...")
	}
	// For your own network: darknet.Load("net.cfg", "net.weights", options).
	model, err := darknet.LoadDefault(darknet.Options{ExpectedImages: len(paths)})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = model.Close() }()

	for _, path := range paths {
		photo, err := darknet.ReadImage(path)
		if err != nil {
			log.Fatal(err)
		}
		top, err := model.Classify(photo, 1)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %s, %.0f%%\n", path, top[0].Label, 100*top[0].Probability)
	}
}
