package data_test

import (
	"fmt"
	"log"

	"github.com/darknet/darknet/data"
)

func ExampleOpen() {
	set, err := data.Open(data.Synthetic, data.Options{Classes: 3})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Labels, set.Train.Len())
	for example := range set.Test.All(3) {
		fmt.Printf("%dx%d\n", example.Width, example.Height)
		break
	}
	// Output:
	// [disc triangle plus] 10000
	// 32x32
}
