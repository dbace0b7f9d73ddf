package publish

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// Discard removes the files of a tuning that no job can be reading.
func (d Dir) Discard(partition, library, id string) error {
	return os.RemoveAll(d.path(partition, library, id))
}

// Has reports whether any of a tuning's files are there.
func (d Dir) Has(partition, library, id string) bool {
	_, err := os.Stat(d.path(partition, library, id))
	return err == nil
}

// LacksIndex reports whether a tuning's folder has no index, without which no job can ask for it.
func (d Dir) LacksIndex(partition, library, id string) bool {
	_, err := os.Stat(d.path(partition, library, id, ownIndexName))
	return errors.Is(err, fs.ErrNotExist)
}

// Clean removes what killed writers left in a library's folder, and the folder
// too if that was all. Nobody else may be writing there.
func (d Dir) Clean(partition, library string) error {
	folder := d.path(partition, library)
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// Release 1.0.0 drafted the index beside it.
	oldDraft := regexp.MustCompile(`^\.current\.json\d+$`)
	for _, entry := range entries {
		if entry.Name() == draftsName || oldDraft.MatchString(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, entry.Name())))
		}
	}
	_ = syscall.Rmdir(folder) // unlike os.Remove, it spares a link to a folder
	return err
}
