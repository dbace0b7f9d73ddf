package publish

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/tuning"
)

// ErrDamaged is in the error for a file that is not as it was published.
var ErrDamaged = errors.New("damaged")

// Damaged returns the error for a file that failed a check.
func Damaged(path string, why error) error {
	return fmt.Errorf("%s is %w (%w): %s", path, ErrDamaged, why, repairHint)
}

// A Delivery is groups with their paths filled in, and the files at those paths.
type Delivery struct {
	Groups []tuning.Group
	Files  []jobenv.File
}

// Deliver returns some portions of an entry. It checks each file first: a library
// ignores a missing or damaged one without a word, or crashes.
func Deliver(source Source, index mpi.Index, entry mpi.Entry, portions ...mpi.Portion) (d Delivery, err error) {
	for _, portion := range portions {
		folder := within(index.Partition, index.Library.ID, entry.Tuning, portion.Folder)
		for _, group := range portion.Groups {
			group.Variables = slices.Clone(group.Variables)
			for i, variable := range group.Variables {
				value, namesFile := strings.CutPrefix(variable.Value, tuning.Folder+"/")
				if variable.Value == tuning.Folder {
					// The group's files come before their folder.
					group.Variables[i].Value = filepath.Dir(d.Files[len(d.Files)-1].Path)
				}
				if !namesFile {
					continue
				}
				name := tuning.FileOf(value)
				file, err := checked(source, index.Library, folder, name)
				if err != nil {
					return Delivery{}, err
				}
				group.Variables[i].Value, d.Files = file.Path+strings.TrimPrefix(value, name), append(d.Files, file)
			}
			d.Groups = append(d.Groups, group)
		}
	}
	return d, nil
}

// Serve returns the groups that Deliver would for one portion.
func Serve(source Source, index mpi.Index, entry mpi.Entry, portion mpi.Portion) ([]tuning.Group, error) {
	d, err := Deliver(source, index, entry, portion)
	return d.Groups, err
}

func checked(source Source, library mpi.Description, folder, name string) (file jobenv.File, err error) {
	sums, err := source.Read(filepath.Join(folder, jobenv.SumsName))
	hasSums := err == nil
	if !hasSums && !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	file.Path, err = source.Local(filepath.Join(folder, name), func(content []byte) error {
		if file.Sum = jobenv.Sum(content); !hasSums {
			return checkUnsummed(library, name, content)
		} else if !strings.Contains(string(sums), sumLine(file.Sum, name)) {
			return errors.New("it does not match " + jobenv.SumsName)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = Damaged(filepath.Join(source.String(), folder), fmt.Errorf("it has no %s", name))
	}
	return file, err
}

func checkJSON(content []byte) error {
	if !json.Valid(content) {
		return errors.New("it is not JSON")
	}
	return nil
}
