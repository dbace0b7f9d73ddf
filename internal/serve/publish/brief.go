package publish

import (
	"iter"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

// Brief is a Dir for one job, whose indexes have levels only in the entries that may serve it.
// Every job reads an index, and with a hundred layouts the levels take megabytes.
type Brief struct {
	Dir
	// Layout returns the job's under an index's library.
	Layout func(mpi.Index) (tuning.Layout, error)
}

// Indexes implements Source.
func (b Brief) Indexes(partition string) iter.Seq2[mpi.Index, error] {
	return b.ReadIndexes(partition, func(file IndexFile) (mpi.Index, error) {
		if index, ok := b.read(file.Path); ok {
			return index, nil
		}
		return ReadIndex(file.Path) // which says what is wrong
	})
}

func (b Brief) read(path string) (index mpi.Index, ok bool) {
	text, err := os.ReadFile(path)
	if err != nil {
		return index, false
	}
	var levels [][]byte
	putOff := json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ *[]mpi.Served) error {
		value, err := d.ReadValue()
		end := int(d.InputOffset())
		levels = append(levels, text[end-len(value):end])
		return err
	})
	err = json.Unmarshal(text, &index, json.WithUnmarshalers(putOff), jsontext.AllowDuplicateNames(true))
	if err != nil || index.Format > mpi.IndexFormat || len(levels) != len(index.Entries) {
		return index, false
	}
	layout, err := b.Layout(index)
	for i, entry := range index.Entries {
		if err == nil && (entry.Chooser || entry.Extent().Holds(layout)) {
			err = json.Unmarshal(levels[i], &index.Entries[i].Levels)
		}
	}
	return index, err == nil
}
