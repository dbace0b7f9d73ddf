// Package jsonfile keeps state in files that appear whole or not at all.
package jsonfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write replaces a file with a value's JSON, and makes its folder if need be.
func Write[T any](path string, value T) error {
	folder := filepath.Dir(path)
	text, err := json.Marshal(value)
	if err := cmp.Or(err, os.MkdirAll(folder, 0o755)); err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o644, renameio.WithTempDir(folder))
}

// Read decodes a file into value. A missing one is fs.ErrNotExist.
func Read[T any](path string, value *T) error {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, value)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s (%w)", path, err)
	}
	return nil
}

// ReadUpTo is Read for a value that has a format, which must be no later than newest.
// Remedy says what to do about a file that cannot be read.
func ReadUpTo[T any](path string, value *T, format *int, newest int, remedy string) error {
	switch err := Read(path, value); {
	case *format > newest:
		return fmt.Errorf("%s has format %d and this version reads up to %d: upgrade Switchpoint", path, *format, newest)
	case err != nil:
		return fmt.Errorf("%w: %s", err, remedy)
	}
	return nil
}
