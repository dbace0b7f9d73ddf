package publish

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

func untuned(source Source, partition string) error {
	return fmt.Errorf("partition %q has no tuning in %s: run 'switchpoint sweep'", partition, source)
}

// Has reports whether anything was published for a partition.
func Has(source Source, partition string) bool {
	next, stop := iter.Pull2(source.Indexes(partition))
	defer stop()
	_, _, isAny := next() // a damaged index counts too
	return isAny
}

// IndexFor returns the index of the library behind a launcher.
func IndexFor(source Source, partition, launcherName string) (mpi.Index, error) {
	launcher, noLauncher := mpi.FindLauncher(launcherName)
	var problem, changed, other error
	for index, err := range source.Indexes(partition) {
		switch {
		case err != nil:
			problem = err
		case noLauncher != nil:
			return mpi.Index{}, noLauncher
		case !index.Library.IsLaunchedBy(launcher):
			other = fmt.Errorf("partition %q has no tuning for the library of %s: run 'switchpoint sweep'", partition, launcher.Path)
		default:
			file := index.Library.Changed()
			if file == "" {
				return index, nil
			}
			changed = cmp.Or(changed, fmt.Errorf("the MPI library has changed since it was tuned (%s): run 'switchpoint sweep'", file))
		}
	}
	return mpi.Index{}, cmp.Or(problem, changed, other, untuned(source, partition))
}

// Latest returns the index of each of a partition's libraries, less those of
// libraries that have been upgraded in place or under their name.
func Latest(source Source, partition string) (latest []mpi.Index, problem error) {
	for index, err := range source.Indexes(partition) {
		i := slices.IndexFunc(latest, func(other mpi.Index) bool {
			return other.Name == index.Name && (index.Name != "" || other.Library.Launcher == index.Library.Launcher)
		})
		switch {
		case err != nil:
			problem = err
		case i < 0:
			latest = append(latest, index)
		case index.Verified.After(latest[i].Verified):
			latest[i] = index
		}
	}
	return latest, problem
}

// IndexNamed returns the index of a library by its fingerprint or its name in the
// configuration, or for "" that of the partition's only library.
func IndexNamed(source Source, partition, library string) (mpi.Index, error) {
	latest, problem := Latest(source, partition)
	var names []string
	for _, index := range latest {
		if library == "" && len(latest) == 1 || library != "" && library == index.Name {
			return index, nil
		}
		names = append(names, cmp.Or(index.Name, index.Library.ID))
	}
	for index, err := range source.Indexes(partition) {
		if err == nil && index.Library.ID == library {
			return index, nil
		}
	}
	switch {
	case problem != nil || len(latest) == 0:
		return mpi.Index{}, cmp.Or(problem, untuned(source, partition))
	case library == "":
		return mpi.Index{}, AmbiguousError{partition, names}
	}
	return mpi.Index{}, fmt.Errorf("partition %q has no tuning for a library %q: choose from %q", partition, library, names)
}

// An AmbiguousError says that a library has to be named.
type AmbiguousError struct {
	Partition string
	Libraries []string
}

func (e AmbiguousError) Error() string {
	return fmt.Sprintf("partition %q has several libraries: name one of %q", e.Partition, e.Libraries)
}

// IndexOf returns the index of one tuning of the library of another index.
func IndexOf(source Source, index mpi.Index, id string) (mpi.Index, error) {
	path, err := source.Local(within(index.Partition, index.Library.ID, filepath.Base(id), ownIndexName), checkJSON)
	if errors.Is(err, ErrDamaged) {
		return mpi.Index{}, err
	} else if err != nil || id != filepath.Base(id) || !filepath.IsLocal(id) {
		return mpi.Index{}, fmt.Errorf("no tuning %q was published for %s on %q, or it has been pruned: see 'switchpoint history'",
			id, index.Library.ID, index.Partition)
	}
	return ReadIndex(path)
}

// mostListed measured layouts are named in an error.
const mostListed = 6

// MatchFor returns what serves a layout.
func MatchFor(index mpi.Index, layout tuning.Layout, safety collectives.Safety) (mpi.Match, error) {
	match := index.Match(layout, safety)
	if match.IsServed() {
		return match, nil
	}
	var measured []string
	for _, e := range index.Measured() {
		measured = append(measured, e.Layout().String())
	}
	if len(measured) == 0 {
		return match, fmt.Errorf("no tuning of %s is current on %q: see 'switchpoint status'", index.Library.ID, index.Partition)
	} else if len(measured) > mostListed {
		measured = append(measured[:mostListed], "and more")
	}
	return match, fmt.Errorf("no tuning covers %s, which was not measured (measured: %s): sweep again, or with those --ranks and --ppn",
		layout, strings.Join(measured, "; "))
}
