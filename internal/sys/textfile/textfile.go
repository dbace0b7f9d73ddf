// Package textfile reads the text files that users write.
package textfile

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"switchpoint/internal/sys/units"
)

// A File is an open file that fails once it has given more than its limit.
type File struct {
	io.Closer
	text        io.Reader
	path        string
	limit, read int
}

// OpenRaw opens a file of up to limit bytes, to be read as it is.
func OpenRaw(path string, limit int) (*File, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	file := &File{Closer: opened, text: opened, path: path, limit: limit}
	if info, err := opened.Stat(); err == nil && info.Size() > int64(limit) {
		opened.Close()
		return nil, file.tooLarge()
	}
	return file, nil
}

// Open is OpenRaw for text, which it gives as UTF-8 without a byte-order mark.
func Open(path string, limit int) (*File, error) {
	file, err := OpenRaw(path, limit)
	if err == nil {
		file.text = transform.NewReader(file.text, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	}
	return file, err
}

func (f *File) tooLarge() error {
	return fmt.Errorf("%s is larger than the limit of %s: is it the right file?", f.path, units.Bytes(f.limit))
}

func (f *File) Read(p []byte) (int, error) {
	n, err := f.text.Read(p)
	if f.read += n; f.read > f.limit {
		return 0, f.tooLarge()
	}
	return n, err
}

// Read returns all of a file's text, with line feeds to end its lines.
func Read(path string, limit int) (string, error) {
	file, err := Open(path, limit)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}
