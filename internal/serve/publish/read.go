package publish

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"switchpoint/internal/mpi"
	"switchpoint/internal/sys/jsonfile"
	"switchpoint/internal/tuning"
)

// A Source is a publishing directory, here or behind a server.
type Source interface {
	// Indexes gives a partition's indexes, the latest written first. One that
	// cannot be read is an error that does not hide the others.
	Indexes(partition string) iter.Seq2[mpi.Index, error]
	// Read returns a tuning's file, given its path within the directory. A
	// missing one is fs.ErrNotExist.
	Read(name string) ([]byte, error)
	// Local returns where this machine has such a file, whose content has passed a check.
	Local(name string, check func(content []byte) error) (string, error)
	String() string
}

const repairHint = "whoever sweeps can restore it with 'switchpoint doctor --repair'"

// Read implements Source.
func (d Dir) Read(name string) ([]byte, error) { return os.ReadFile(filepath.Join(string(d), name)) }

// Local implements Source.
func (d Dir) Local(name string, check func([]byte) error) (string, error) {
	content, err := d.Read(name)
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, repairHint)
	}
	path := filepath.Join(string(d), name)
	if err := check(content); err != nil {
		return "", Damaged(path, err)
	}
	return path, nil
}

// An IndexFile is the file of an index, as it was when it was listed.
type IndexFile struct {
	Path string
	fs.FileInfo
}

// indexFiles lists a partition's indexes, the latest written first.
func (d Dir) indexFiles(partition string) ([]IndexFile, error) {
	libraries, err := os.ReadDir(d.path(partition))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []IndexFile
	for _, library := range libraries {
		path := d.path(partition, library.Name(), indexName)
		if info, problem := os.Stat(path); problem == nil {
			files = append(files, IndexFile{path, info})
		} else if errors.Is(problem, fs.ErrPermission) {
			err = problem
		}
	}
	slices.SortFunc(files, func(a, b IndexFile) int { return b.ModTime().Compare(a.ModTime()) })
	return files, err
}

// ReadIndex reads an index from a file.
func ReadIndex(path string) (index mpi.Index, err error) {
	err = jsonfile.ReadUpTo(path, &index, &index.Format, mpi.IndexFormat, repairHint)
	return index, err
}

// Indexes implements Source. Years of upgrades leave many, so each is read only
// when it is asked for.
func (d Dir) Indexes(partition string) iter.Seq2[mpi.Index, error] {
	return d.ReadIndexes(partition, func(file IndexFile) (mpi.Index, error) { return ReadIndex(file.Path) })
}

// ReadIndexes is Indexes with another way to read each file.
func (d Dir) ReadIndexes(partition string, read func(IndexFile) (mpi.Index, error)) iter.Seq2[mpi.Index, error] {
	return func(yield func(mpi.Index, error) bool) {
		files, err := d.indexFiles(partition)
		if err != nil && !yield(mpi.Index{}, err) {
			return
		}
		for _, file := range files {
			if !yield(read(file)) {
				return
			}
		}
	}
}

// Partitions returns the names of the partitions that have a folder.
func (d Dir) Partitions() ([]string, error) {
	folders, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, folder := range folders {
		if name, err := url.PathUnescape(folder.Name()); err == nil && folder.IsDir() && folder.Name() != DemandName {
			names = append(names, name)
		}
	}
	return names, err
}

// Tuning returns a published tuning.
func Tuning(source Source, partition, library, id string) (t tuning.Tuning, err error) {
	path, err := source.Local(within(partition, library, id, tuningName), checkJSON)
	if err == nil {
		err = jsonfile.ReadUpTo(path, &t, &t.Format, tuning.Format, repairHint)
	}
	return t, err
}

// Current returns the results that a published index serves.
func Current(source Source, index mpi.Index) ([]tuning.Result, error) {
	return Results(index, func(id string) (tuning.Tuning, error) { return Tuning(source, index.Partition, index.Library.ID, id) })
}

// Results returns the results behind an index, given a way to get tunings.
func Results(index mpi.Index, get func(id string) (tuning.Tuning, error)) ([]tuning.Result, error) {
	var results []tuning.Result
	var t tuning.Tuning
	for _, entry := range index.Measured() {
		if t.ID != entry.Tuning {
			var err error
			if t, err = get(entry.Tuning); err != nil {
				return nil, err
			}
		}
		results = append(results, t.Result(entry.Layout()))
	}
	return results, nil
}
