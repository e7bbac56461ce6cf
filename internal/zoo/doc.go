// Package zoo holds the tests on Darknet's published cfgs, which are kept beside the repository.
// It has no code of its own.
package zoo
