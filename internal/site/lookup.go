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
func (pub Publisher) Tuning(ctx context.Context, id string) (tuning.Tuning, error) {
	if pub.History != nil && id != "" {
		sweep, err := pub.History.Newest(ctx, store.Filter{ID: id})
		if err != nil {
			return tuning.Tuning{}, err
		} else if sweep.Status == store.Finished {
			return pub.History.Tuning(ctx, id)
		}
	}
	partitions, err := pub.Published.Partitions()
	if err != nil {
		return tuning.Tuning{}, err
	}
	for _, partition := range partitions {
		for index, err := range pub.Published.Indexes(partition) {
			if err != nil {
				continue
			}
			if t, err := publish.Tuning(pub.Published, partition, index.Library.ID, id); err == nil && t.ID == id {
				return t, nil
			}
		}
	}
	return tuning.Tuning{}, usage.Mark(fmt.Errorf("there is no tuning %q: choose a finished sweep from 'switchpoint history'", id))
}
