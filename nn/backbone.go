package nn

import (
	"fmt"

	"github.com/darknet/darknet/weights"
)

// Backbone returns the start of a file: the parameters of the first layers, having seen no images.
// What the file holds after them need not fit the network.
func (n *Network) Backbone(file *weights.File, layers int) (*weights.File, error) {
	if layers < 1 || layers > len(n.Layers) {
		return nil, fmt.Errorf("cannot keep %d layers: %s has %d", layers, n.File.Name, len(n.Layers))
	}
	count := n.storedValues(layers)
	if count > int64(len(file.Values)) {
		return nil, n.sizeError(file)
	}
	backbone := &weights.File{Name: file.Name, Header: file.Header, Values: file.Values[:count]}
	backbone.Seen = 0
	return backbone, nil
}
