package publish

import (
	"iter"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
)

// Brief is a Dir whose indexes lack each collective's own rules. Those are two
// thirds of a large index, every job reads it, and few need them.
type Brief struct{ Dir }

var skipByCollective = json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ *map[collectives.Op]mpi.Portion) error {
	return d.SkipValue()
}))

// Indexes implements Source.
func (b Brief) Indexes(partition string) iter.Seq2[mpi.Index, error] {
	return b.ReadIndexes(partition, func(file IndexFile) (index mpi.Index, err error) {
		text, err := os.ReadFile(file.Path)
		if err != nil || json.Unmarshal(text, &index, skipByCollective, jsontext.AllowDuplicateNames(true)) != nil || index.Format > mpi.IndexFormat {
			return ReadIndex(file.Path) // which says what is wrong
		}
		return index, nil
	})
}
