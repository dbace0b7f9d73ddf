// Package textfile reads the text files that users write.
package textfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"switchpoint/internal/units"
)

// Read returns a file's text as UTF-8 without a byte-order mark, or an error
// if it is longer than limit bytes.
func Read(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(text) > limit {
		return "", fmt.Errorf("%s is larger than the limit of %s: is it the right file?", path, units.Bytes(limit))
	}
	return string(text), nil
}
