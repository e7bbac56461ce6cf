package layers

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/darknet/darknet/cfg"
)

// SetClasses changes a detector's cfg to another number of classes: in each head, and in the size of
// the layer before it. Call it before Parse.
func SetClasses(file *cfg.File, classes int) error {
	if classes < 1 || classes > maxChannels {
		return fmt.Errorf("classes is %d, but must be from 1 to %d", classes, maxChannels)
	}
	found := false
	for i, head := range file.Layers {
		masks := func() int { return cmp.Or(len(head.Ints("mask")), head.Int("num", 1)) }
		key, size := "filters", 0
		switch kinds[head.Name].name {
		case "yolo":
			size = masks() * (classes + 5)
		case "gaussian_yolo":
			size = masks() * (classes + 9)
		case "region":
			size = head.Int("num", 1) * (classes + 5)
		case "detection":
			side := head.Int("side", 7)
			key, size = "output", side*side*(classes+5*head.Int("num", 1))
		default:
			continue
		}
		if i == 0 || !file.Layers[i-1].Has(key) {
			return head.Errorf("classes", "cannot change classes: the layer before this [%s] has no %s", head.Name, key)
		}
		head.Set("classes", strconv.Itoa(classes))
		file.Layers[i-1].Set(key, strconv.Itoa(size))
		found = true
	}
	if !found {
		return fmt.Errorf("cannot change classes: %s has no detection head", file.Name)
	}
	return nil
}
