package weights

import "embed"

//go:embed cifar-default.*
var embedded embed.FS

// Default returns the built-in CIFAR-10 classifier, whose network is the bundled cifar-default.cfg.
func Default() (*File, error) {
	const name = "cifar-default.weights"
	file, err := embedded.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return Read(name, file)
}
