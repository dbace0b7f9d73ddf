// Package publish keeps the directory that jobs read:
//
//	PARTITION/LIBRARY/current.json                the index, replaced by rename
//	PARTITION/LIBRARY/TUNING/tuning.json          choices and evidence
//	PARTITION/LIBRARY/TUNING/index.json           an index of this tuning alone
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
	"time"

	"github.com/google/renameio/v2"

	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/tuning"
)

const (
	indexName    = "current.json"
	tuningName   = "tuning.json"
	ownIndexName = "index.json"
)

// A Dir is the absolute path of a publishing directory.
type Dir string

func (d Dir) String() string { return string(d) }

// within returns a path below a partition's folder. Its name is any text.
func within(partition string, parts ...string) string {
	escaped := url.PathEscape(partition)
	if strings.HasPrefix(escaped, ".") {
		escaped = "%2E" + escaped[1:]
	}
	return filepath.Join(escaped, filepath.Join(parts...))
}

func (d Dir) path(partition string, parts ...string) string {
	return filepath.Join(string(d), within(partition, parts...))
}

// WriteTuning writes those of a tuning's files that are missing or damaged, and
// reports whether there were any. With dryRun it only looks.
func (d Dir) WriteTuning(t tuning.Tuning, files []tuning.File, dryRun bool) (bool, error) {
	root := d.path(t.Partition, t.Library, t.ID)
	// A later version may spell the same tuning differently, so one that reads is kept.
	_, err := Tuning(d, t.Partition, t.Library, t.ID)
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
		if file.Name != ownIndexName {
			file.Content = jobenv.Place(file, filepath.Dir(path))
		}
		differed, err := write(path, []byte(file.Content), dryRun)
		if err != nil {
			return false, err
		}
		wrote = wrote || differed
	}
	return wrote, nil
}

// Discard removes the files of a tuning that no job can be reading.
func (d Dir) Discard(partition, library, id string) error {
	return os.RemoveAll(d.path(partition, library, id))
}

// Has reports whether any of a tuning's files are there.
func (d Dir) Has(partition, library, id string) bool {
	_, err := os.Stat(d.path(partition, library, id))
	return err == nil
}

// WriteIndex makes an index current, and reports whether it was not yet.
func (d Dir) WriteIndex(index mpi.Index, dryRun bool) (bool, error) {
	document, err := json.Marshal(index)
	if err != nil {
		return false, err
	}
	differed, err := write(d.path(index.Partition, index.Library.ID, indexName), document, dryRun)
	if differed && !dryRun {
		_ = os.Chtimes(d.path(index.Partition), time.Time{}, time.Now()) // Changed is only a hint
	}
	return differed, err
}

// Index returns a library's current index.
func (d Dir) Index(partition, library string) (mpi.Index, error) {
	return ReadIndex(d.path(partition, library, indexName))
}

// Changed returns a time that moves when any of a partition's indexes is written.
func (d Dir) Changed(partition string) time.Time {
	info, err := os.Stat(d.path(partition))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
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
