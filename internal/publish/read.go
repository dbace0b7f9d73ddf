package publish

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

const repairHint = "whoever sweeps can restore it with 'switchpoint doctor --repair'"

// read decodes a published file into value, unless its format is a later one.
func read[T any](path string, value *T, format *int, newest int) error {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, value)
	}
	switch {
	case *format > newest:
		return fmt.Errorf("%s has format %d and this version reads up to %d: upgrade Switchpoint", path, *format, newest)
	case err != nil:
		return fmt.Errorf("cannot read %s (%w): %s", path, err, repairHint)
	}
	return nil
}

// Indexes returns the indexes of a partition's libraries. One that cannot be
// read is reported, and does not hide the others.
func (d Dir) Indexes(partition string) ([]mpi.Index, error) {
	libraries, err := os.ReadDir(d.partition(partition))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var indexes []mpi.Index
	var problem error
	for _, library := range slices.DeleteFunc(libraries, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		var index mpi.Index
		switch err := read(filepath.Join(d.library(partition, library.Name()), indexName), &index, &index.Format, mpi.IndexFormat); {
		case err == nil:
			indexes = append(indexes, index)
		case !errors.Is(err, fs.ErrNotExist):
			problem = err
		}
	}
	return indexes, problem
}

// IndexFor returns the index of the library behind a launcher.
func (d Dir) IndexFor(partition, launcherName string) (mpi.Index, error) {
	indexes, problem := d.Indexes(partition)
	if len(indexes) == 0 && problem == nil {
		return mpi.Index{}, fmt.Errorf("partition %q has no tuning in %s: run 'switchpoint sweep'", partition, d)
	}
	launcher, err := mpi.FindLauncher(launcherName)
	if err != nil {
		return mpi.Index{}, err
	}
	reason := fmt.Errorf("partition %q has no tuning for the library of %s: run 'switchpoint sweep'", partition, launcher.Path)
	for _, index := range indexes {
		if index.Library.Program != launcher.Program {
			continue
		}
		changed := index.Library.Changed()
		if changed == "" {
			return index, nil
		}
		reason = fmt.Errorf("the MPI library has changed since it was tuned (%s): run 'switchpoint sweep'", changed)
	}
	if problem != nil {
		return mpi.Index{}, problem
	}
	return mpi.Index{}, reason
}

// Tuning returns a published tuning.
func (d Dir) Tuning(partition, library, id string) (tuning.Tuning, error) {
	var t tuning.Tuning
	err := read(filepath.Join(d.library(partition, library), id, tuningName), &t, &t.Format, tuning.Format)
	return t, err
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

// Serve returns the entry for a layout, and its groups with their paths filled in.
func (d Dir) Serve(index mpi.Index, layout tuning.Layout, safety collectives.Safety) (mpi.Entry, []tuning.Group, error) {
	entry, fits := index.Lookup(layout)
	if !fits {
		var measured []string
		for _, e := range index.Measured() {
			measured = append(measured, e.Layout().String())
		}
		return mpi.Entry{}, nil, fmt.Errorf("no tuning covers %s (measured: %s): sweep with those --ranks and --ppn", layout, strings.Join(measured, "; "))
	}
	served := entry.Level(safety)
	folder := d.Folder(index, entry, served)
	deployment := tuning.Deployment{Groups: served.Groups}.In(folder)
	// The library would ignore a missing file without a word.
	for _, variable := range deployment.Variables() {
		if strings.HasPrefix(variable.Value, folder) {
			if _, err := os.Stat(variable.Value); err != nil {
				return mpi.Entry{}, nil, fmt.Errorf("%w: %s", err, repairHint)
			}
		}
	}
	return entry, deployment.Groups, nil
}
