package batch

import (
	"context"

	"switchpoint/internal/site"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// serveStored finishes the first of some finished sweeps that was killed before it had
// published what it stored, and returns its tuning. That is empty if there was none.
func (d Dispatcher) serveStored(ctx context.Context, finished []store.Sweep) (tuning.Tuning, error) {
	if len(finished) == 0 {
		return tuning.Tuning{}, nil
	}
	history, err := d.Home.Open(ctx)
	if err != nil {
		return tuning.Tuning{}, err
	}
	defer history.Close()
	publisher := site.Publisher{History: history, Home: d.Home, Published: d.Published}
	for _, sweep := range finished {
		if differed, err := publisher.Republish(ctx, store.Filter{Partition: sweep.Partition, Library: sweep.Library}, false); err != nil {
			return tuning.Tuning{}, err
		} else if differed {
			d.Log.Infof("sweep %s had finished measuring; what the history has is now published", sweep.ID)
			return history.Tuning(ctx, sweep.ID)
		}
	}
	return tuning.Tuning{}, nil
}
