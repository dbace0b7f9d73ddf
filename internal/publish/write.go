// Package publish keeps the directory that jobs read:
//
//	PARTITION/LIBRARY/current.json                the index, replaced by rename
//	PARTITION/LIBRARY/TUNING/tuning.json          choices and evidence
//	PARTITION/LIBRARY/TUNING/LAYOUT/SAFETY/...    what the library reads
//
// A tuning's folder is complete before any index names it, and is never
// changed, since a queued job may read it days later.
package publish

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"switchpoint/internal/apply"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

const (
	indexName  = "current.json"
	tuningName = "tuning.json"
)

// A Dir is the absolute path of a publishing directory.
type Dir string

// partition returns a partition's folder. Its name is any text.
func (d Dir) partition(name string) string {
	escaped := url.PathEscape(name)
	if strings.HasPrefix(escaped, ".") {
		escaped = "%2E" + escaped[1:]
	}
	return filepath.Join(string(d), escaped)
}

func (d Dir) library(partition, library string) string {
	return filepath.Join(d.partition(partition), library)
}

// Folder returns the folder of an entry's files at one level.
func (d Dir) Folder(index mpi.Index, entry mpi.Entry, served mpi.Served) string {
	return filepath.Join(d.library(index.Partition, index.Library.ID), entry.Tuning, served.Folder)
}

// WriteTuning writes those of a tuning's files that are missing or damaged, and
// reports whether there were any. With dryRun it only looks.
func (d Dir) WriteTuning(t tuning.Tuning, files []tuning.File, dryRun bool) (bool, error) {
	root := filepath.Join(d.library(t.Partition, t.Library), t.ID)
	// A later version may spell the same tuning differently, so one that reads is kept.
	_, err := d.Tuning(t.Partition, t.Library, t.ID)
	wrote := err != nil
	if wrote {
		document, err := json.Marshal(t)
		if err != nil {
			return false, err
		}
		if _, err := write(filepath.Join(root, tuningName), document, dryRun); err != nil {
			return false, err
		}
	}
	for _, file := range files {
		path := filepath.Join(root, file.Name)
		differed, err := write(path, []byte(apply.Place(file, filepath.Dir(path))), dryRun)
		if err != nil {
			return false, err
		}
		wrote = wrote || differed
	}
	return wrote, nil
}

// Discard removes the files of a tuning that no index has ever named.
func (d Dir) Discard(partition, library, id string) error {
	return os.RemoveAll(filepath.Join(d.library(partition, library), id))
}

// WriteIndex makes an index current, and reports whether it was not yet.
func (d Dir) WriteIndex(index mpi.Index, dryRun bool) (bool, error) {
	document, err := json.MarshalIndent(index, "", " ")
	if err != nil {
		return false, err
	}
	return write(filepath.Join(d.library(index.Partition, index.Library.ID), indexName), document, dryRun)
}

func write(path string, content []byte, dryRun bool) (differed bool, err error) {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return false, nil
	}
	if dryRun {
		return true, nil
	}
	if err := MakeReadableFolder(filepath.Dir(path)); err != nil {
		return true, err
	}
	return true, renameio.WriteFile(path, content, 0o644, renameio.IgnoreUmask(), renameio.WithTempDir(filepath.Dir(path)))
}

// MakeReadableFolder makes a folder and its missing parents such that everybody
// can read them, whatever the umask. Existing ones are left as they are.
func MakeReadableFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MakeReadableFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(path, 0o755)
}
