// Package imports makes sweeps of existing measurements, and gives any sweep's
// measurements back. An imported sweep gives advice, and is never published.
package imports

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/sweep/formats"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// maxKinds bounds the different names that one import may hold.
const maxKinds = 10_000

// A Summary says what an import held.
type Summary struct {
	ID        string `json:"id"`
	Partition string `json:"partition"`
	Library   string `json:"library"`
	// Repeated says that the history already had these measurements.
	Repeated     bool             `json:"already_imported"`
	Files        int              `json:"files"`
	Measurements int              `json:"measurements"`
	Operations   []collectives.Op `json:"operations"`
	// Skipped are operations that cannot be tuned, and files without a table.
	Skipped []string `json:"skipped"`
	// LeftOut counts the rows of those operations, and all others that were not taken.
	LeftOut formats.Omissions `json:"left_out"`
}

// An importer reads files, and sums up what passes through.
type importer struct {
	Summary
	algorithms map[mpi.Algorithm]bool
	// datatypes and benchmarks are the first that each operation, and each series, came with.
	datatypes  map[collectives.Op]string
	benchmarks map[tuning.Measurement]string
	// digest adds up the rows' hashes, so that their order does not matter.
	digest [2]uint64
}

// Import stores files and folders as one sweep. The reader supplies what the
// tables leave out.
func Import(ctx context.Context, history *store.Store, partition string, paths []string, reader formats.Reader) (Summary, error) {
	files, err := expand(paths)
	if err != nil {
		return Summary{}, usage.Mark(err)
	}
	im := importer{
		Summary:    Summary{Partition: partition, Skipped: []string{}, LeftOut: formats.Omissions{}},
		algorithms: map[mpi.Algorithm]bool{}, datatypes: map[collectives.Op]string{}, benchmarks: map[tuning.Measurement]string{},
	}
	sweep := store.NewSweep(partition, store.Imported)
	im.ID, err = history.Import(ctx, sweep, paths, func(add func(tuning.Measurement) error) (mpi.Description, string, error) {
		reader.Add, reader.Omit = im.counting(add), im.omit
		for _, file := range files {
			if err := im.read(reader, file); err != nil {
				return mpi.Description{}, "", err
			}
		}
		if im.Measurements == 0 {
			return mpi.Description{}, "", usage.Mark(fmt.Errorf("no measurement of %v or of ping-pong was found; skipped: %v%s", collectives.All(), im.Skipped, im.LeftOut))
		}
		library := libraries.Resembling(slices.Collect(maps.Keys(im.algorithms)))
		im.Library = library.ID
		return library, fmt.Sprintf("%016x%016x", im.digest[0], im.digest[1]), nil
	})
	im.Repeated = im.ID != sweep.ID
	slices.Sort(im.Operations)
	return im.Summary, err
}

// A file is one to read. One that was only found in a folder may hold no table.
type file struct {
	path  string
	found bool
}

// expand returns the files under some paths, each once.
func expand(paths []string) ([]file, error) {
	var files []file
	seen := map[string]bool{}
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			root += string(filepath.Separator) // so that a link to a folder is followed
		}
		err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch hidden := path != root && strings.HasPrefix(filepath.Base(path), "."); {
			case err != nil:
				return err
			case hidden && entry.IsDir():
				return filepath.SkipDir
			case hidden || entry.IsDir():
				return nil
			}
			if target, err := os.Stat(path); path != root && (err != nil || !target.Mode().IsRegular()) {
				return err
			}
			resolved, _ := filepath.EvalSymlinks(path) // a pipe has no path, and is read once anyway
			if resolved, _ = filepath.Abs(cmp.Or(resolved, path)); !seen[resolved] {
				seen[resolved], files = true, append(files, file{path, path != root})
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// tuningName is how ompi-collectives-tuning names a file in a collective's folder.
var tuningName = regexp.MustCompile(`^(\d+)_(\d+)ranks_run\d+\.out$`)

func (im *importer) read(reader formats.Reader, f file) error {
	if match := tuningName.FindStringSubmatch(filepath.Base(f.path)); match != nil {
		id, _ := strconv.Atoi(match[1]) // one out of range is named by its number below
		if reader.Ranks, _ = strconv.Atoi(match[2]); reader.Ranks < 1 || reader.Ranks > cluster.MaxRanks {
			return usage.Mark(fmt.Errorf("%s:1: the file's name has a bad rank count: rename it", f.path))
		}
		add := reader.Add
		reader.Add = func(m tuning.Measurement, kind formats.Kind) error {
			m.Algorithm = libraries.NumberedAlgorithm(m.Op, id)
			return add(m, kind)
		}
		f.found = false // a run that left no table has failed
	}
	before := im.Measurements
	err := reader.ReadFile(f.path)
	if errors.Is(err, formats.ErrNoTable) && f.found && im.Measurements == before {
		im.skip(f.path)
		return nil
	}
	im.Files++
	return err
}

func (im *importer) skip(name string) {
	const mostListed = 100
	if len(im.Skipped) < mostListed && !slices.Contains(im.Skipped, name) {
		im.Skipped = append(im.Skipped, name)
	}
}

func (im *importer) omit(o formats.Omission) {
	if im.LeftOut.Add(o); o.Why == formats.NotTuned {
		im.skip(o.What)
	}
}

// unlike says why a measurement cannot stand beside those before it, or returns "". A sweep has one time for each cell.
func (im *importer) unlike(m tuning.Measurement, kind formats.Kind) string {
	if kind == (formats.Kind{}) {
		return ""
	} else if kind.Buffers != "" {
		return fmt.Sprintf("its buffers were not in the host's memory (%s)", kind.Buffers)
	}
	series := tuning.Measurement{Op: m.Op, Algorithm: m.Algorithm, Ranks: m.Ranks, Nodes: m.Nodes}
	benchmark, datatype := cmp.Or(im.benchmarks[series], kind.Benchmark), cmp.Or(im.datatypes[m.Op], kind.Datatype)
	switch {
	case benchmark != kind.Benchmark:
		return fmt.Sprintf("it is from %s, and the same series was taken from %s", kind.Benchmark, benchmark)
	case kind.Datatype != "" && datatype != kind.Datatype:
		return fmt.Sprintf("its datatype is %s, and %s was taken", kind.Datatype, datatype)
	}
	im.benchmarks[series], im.datatypes[m.Op] = benchmark, datatype
	return ""
}

func (im *importer) counting(add func(tuning.Measurement) error) func(tuning.Measurement, formats.Kind) error {
	var row []byte
	return func(m tuning.Measurement, kind formats.Kind) error {
		if why := im.unlike(m, kind); why != "" {
			im.omit(formats.Omission{What: string(m.Op), Why: why, Rows: 1})
			return nil
		}
		if kind := (mpi.Algorithm{Op: m.Op, Name: m.Algorithm}); !im.algorithms[kind] {
			if im.algorithms[kind] = true; len(im.algorithms) > maxKinds {
				return usage.Mark(fmt.Errorf("there are over %d different algorithms, the limit: are the columns right?", maxKinds))
			}
			if !slices.Contains(im.Operations, m.Op) {
				im.Operations = append(im.Operations, m.Op)
			}
		}
		row = append(append(append(row[:0], m.Op...), 0), m.Algorithm...)
		for _, number := range []float64{float64(m.Ranks), float64(m.Nodes), float64(m.Bytes), m.Median} {
			row = binary.LittleEndian.AppendUint64(row, math.Float64bits(number))
		}
		hash := sha256.Sum256(row)
		im.digest[0] += binary.LittleEndian.Uint64(hash[:])
		im.digest[1] += binary.LittleEndian.Uint64(hash[8:])
		im.Measurements++
		return add(m)
	}
}
