// Package collective builds votes and messages between workers out of sums, so that a transport needs
// nothing else. All workers make the same calls in the same order.
package collective

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Group is one worker's view of all, as a cluster.Worker is.
type Group interface {
	Rank() int
	Size() int
	Sum(values []float32) error
}

// Any reports whether any worker says yes. It lets all stop after the same step.
func Any(g Group, yes bool) (bool, error) {
	votes := []float32{0}
	if yes {
		votes[0] = 1
	}
	err := g.Sum(votes)
	return votes[0] > 0, err
}

// Fact is something that all workers must have in common.
type Fact struct {
	Name  string // as in "they differ in the ...", such as "cfg"
	Value []byte
}

// Agree fails on every worker unless all have the same facts.
func Agree(g Group, facts ...Fact) error {
	var differences []string
	for _, fact := range facts {
		hash := sha256.Sum256(fact.Value)
		hashes, err := Gather(g, hash[:])
		if err != nil {
			return err
		}
		if other := slices.IndexFunc(hashes, func(h []byte) bool { return !bytes.Equal(h, hashes[0]) }); other >= 0 {
			differences = append(differences, fmt.Sprintf("worker %d differs from worker 0 in the %s", other, fact.Name))
		}
	}
	if differences != nil {
		return fmt.Errorf("the workers cannot train together: %s", strings.Join(differences, "; "))
	}
	return nil
}

// Gather returns every worker's message, by rank. Messages travel as sums in which all other workers
// add 0, two bytes to a value.
func Gather(g Group, message []byte) ([][]byte, error) {
	own, size := g.Rank(), g.Size()
	sizes := make([]float32, 2*size)
	sizes[2*own], sizes[2*own+1] = float32(len(message)>>16), float32(len(message)&0xffff)
	if err := g.Sum(sizes); err != nil {
		return nil, err
	}
	messages, starts := make([][]byte, size), make([]int, size+1)
	for rank := range messages {
		messages[rank] = make([]byte, int(sizes[2*rank])<<16|int(sizes[2*rank+1]))
		starts[rank+1] = starts[rank] + (len(messages[rank])+1)/2
	}
	pairs := make([]float32, starts[size])
	for i, b := range message {
		pairs[starts[own]+i/2] += float32(int(b) << (i % 2 * 8))
	}
	if err := g.Sum(pairs); err != nil {
		return nil, err
	}
	for rank, received := range messages {
		for i := range received {
			received[i] = byte(int(pairs[starts[rank]+i/2]) >> (i % 2 * 8))
		}
	}
	return messages, nil
}
