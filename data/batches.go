package data

import "iter"

// maxBatchBytes keeps a batch of large photos from filling the memory.
const maxBatchBytes = 64 << 20

// Batches gathers examples into slices of up to size, which the receiver owns. It gathers the next
// while the receiver works on one.
func Batches(examples iter.Seq[Example], size int) iter.Seq[[]Example] {
	return func(yield func([]Example) bool) {
		ready, stop := make(chan []Example), make(chan struct{})
		defer close(stop)
		go func() {
			defer close(ready)
			var batch []Example
			bytes := 0
			send := func() bool {
				select {
				case ready <- batch:
					batch, bytes = nil, 0
					return true
				case <-stop:
					return false
				}
			}
			for example := range examples {
				batch, bytes = append(batch, example), bytes+len(example.Pixels)
				if (len(batch) >= size || bytes >= maxBatchBytes) && !send() {
					return
				}
			}
			if len(batch) > 0 {
				send()
			}
		}()
		for batch := range ready {
			if !yield(batch) {
				return
			}
		}
	}
}
