package site

import (
	"context"
	"fmt"

	"switchpoint/internal/serve/publish"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// Tuning returns a tuning from the history, or without one from the published
// directory.
func (d Desk) Tuning(ctx context.Context, id string) (tuning.Tuning, error) {
	if d.History != nil && id != "" {
		sweep, err := d.History.Newest(ctx, store.Filter{ID: id})
		if err != nil {
			return tuning.Tuning{}, err
		} else if sweep.Status == store.Finished {
			return d.History.Tuning(ctx, id)
		}
	}
	partitions, err := d.Published.Partitions()
	if err != nil {
		return tuning.Tuning{}, err
	}
	for _, partition := range partitions {
		for index, err := range d.Published.Indexes(partition) {
			if err != nil {
				continue
			}
			if t, err := publish.Tuning(d.Published, partition, index.Library.ID, id); err == nil && t.ID == id {
				return t, nil
			}
		}
	}
	return tuning.Tuning{}, usage.Mark(fmt.Errorf("there is no tuning %q: choose a finished sweep from 'switchpoint history'", id))
}
