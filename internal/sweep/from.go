package sweep

import (
	"context"

	"switchpoint/internal/sweep/imports"
)

// StartFrom narrows the job to the algorithms that gained in an import, and
// unless told to keep its own, to the import's collectives.
func (j *Job) StartFrom(ctx context.Context, id string, keepCollectives bool) error {
	history, err := j.Home.Open(ctx)
	if err != nil {
		return err
	}
	defer history.Close()
	list, err := imports.ShortlistOf(ctx, history, id)
	if j.Shortlist = list.Algorithms; !keepCollectives {
		j.Config.Collectives = list.Collectives
	}
	return err
}
