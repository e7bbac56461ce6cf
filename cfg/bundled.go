package cfg

import (
	"embed"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

//go:embed *.cfg
var bundled embed.FS

// Bundled returns the networks that are built in, such as "cifar.cfg".
func Bundled() fs.FS { return bundled }

func bundledAt(name string) ([]byte, bool) {
	name = strings.TrimPrefix(path.Clean(filepath.ToSlash(name)), "cfg/")
	raw, err := bundled.ReadFile(name)
	return raw, err == nil
}
