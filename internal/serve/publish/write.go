// Package publish keeps the directory that jobs read:
//
//	PARTITION/LIBRARY/current.json                the index, replaced by rename
//	PARTITION/LIBRARY/TUNING/tuning.json          choices and evidence
//	PARTITION/LIBRARY/TUNING/index.json           an index of this tuning alone
//	PARTITION/LIBRARY/TUNING/LAYOUT/SAFETY/...    what the library reads, and its SHA256SUMS
//	PARTITION/LIBRARY/.drafts/                    what is being written, which no job is given
//
// A tuning's folder is complete before any index names it, and is never
// changed, since a queued job may read it days later.
package publish

import (
	"bytes"
	"cmp"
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
	draftsName   = ".drafts"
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
	return d.writeTuning(t, files, t.ID, dryRun)
}

// Draft writes a new tuning's folder where no job finds it, so that Clean may remove it.
func (d Dir) Draft(t tuning.Tuning, files []tuning.File) error {
	_, err := d.writeTuning(t, files, filepath.Join(draftsName, t.ID), false)
	return err
}

// Release gives a drafted tuning's folder its name.
func (d Dir) Release(t tuning.Tuning) error {
	return os.Rename(d.path(t.Partition, t.Library, draftsName, t.ID), d.path(t.Partition, t.Library, t.ID))
}

// writeTuning writes into a folder within the library's. The files name each other by their final paths.
func (d Dir) writeTuning(t tuning.Tuning, files []tuning.File, folder string, dryRun bool) (bool, error) {
	library := d.path(t.Partition, t.Library)
	// A later version may spell the same tuning differently, so one that reads is kept.
	_, err := Tuning(d, t.Partition, t.Library, folder)
	wrote := err != nil
	if wrote {
		document, err := json.Marshal(t)
		if err != nil {
			return false, err
		}
		if _, err := write(library, filepath.Join(folder, tuningName), document, dryRun); err != nil {
			return false, err
		}
	}
	for _, file := range files {
		if file.Name != ownIndexName {
			file.Content = jobenv.Place(file, filepath.Dir(filepath.Join(library, t.ID, file.Name)))
		}
		differed, err := write(library, filepath.Join(folder, file.Name), []byte(file.Content), dryRun)
		if err != nil {
			return false, err
		}
		wrote = wrote || differed
	}
	for _, list := range sumsOf(files, filepath.Join(library, t.ID)) {
		// Release 1.0.0 wrote none, so the lack of one is no damage.
		_, absent := os.Stat(filepath.Join(library, folder, list.Name))
		differed, err := write(library, filepath.Join(folder, list.Name), []byte(list.Content), dryRun)
		if err != nil {
			return false, err
		}
		wrote = wrote || differed && absent == nil
	}
	return wrote, nil
}

// WriteIndex makes an index current, and reports whether it was not yet.
func (d Dir) WriteIndex(index mpi.Index, dryRun bool) (bool, error) {
	document, err := json.Marshal(index)
	if err != nil {
		return false, err
	}
	differed, err := write(d.path(index.Partition, index.Library.ID), indexName, document, dryRun)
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

// write replaces a file within a library's folder by a rename.
func write(library, name string, content []byte, dryRun bool) (differed bool, err error) {
	path, drafts := filepath.Join(library, name), filepath.Join(library, draftsName)
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return false, nil
	}
	if dryRun {
		return true, nil
	}
	if err := cmp.Or(MakeReadableFolder(filepath.Dir(path)), MakeReadableFolder(drafts)); err != nil {
		return true, err
	}
	defer os.Remove(drafts) // it stays while it holds a draft
	return true, renameio.WriteFile(path, content, 0o644, renameio.IgnoreUmask(), renameio.WithTempDir(drafts))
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
