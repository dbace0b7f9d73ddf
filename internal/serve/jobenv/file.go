package jobenv

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
)

// A File is one that a tuning's variable names, and what it must hold.
type File struct {
	Path string `json:"path"`
	Sum  string `json:"sha256"`
}

// Sum returns the checksum that sha256sum prints.
func Sum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Check says why a library on this machine must not be given the file.
func (f File) Check() error {
	content, err := os.ReadFile(f.Path)
	if err == nil && Sum(content) != f.Sum {
		err = fmt.Errorf("%s is damaged", f.Path)
	}
	return err
}
