package site

import (
	"context"
	"errors"
	"slices"
	"time"

	"switchpoint/store"
)

// clean removes what this history's killed publishes left, under the publishing
// lock. Folders of sweeps that it does not know may be another home's, and stay.
//
// A whole folder of an unfinished sweep may be a job's, as the history may be
// a restored backup. It goes only if the sweep began before expiry.
func (pub Publisher) clean(ctx context.Context, filter store.Filter, expiry time.Time) error {
	sweeps, err := pub.History.Sweeps(ctx, store.Filter{Partition: filter.Partition, Library: filter.Library, Origin: store.OnlyMeasured})
	type folder struct{ partition, library string }
	folders := map[folder]bool{}
	for _, s := range sweeps {
		if s.Library == "" {
			continue // its job never found one
		}
		folders[folder{s.Partition, s.Library}] = true
		if s.Status == store.Finished || !pub.Published.Has(s.Partition, s.Library, s.ID) {
			continue
		}
		served, _ := pub.Published.Index(s.Partition, s.Library) // without one, nothing is served
		if !slices.Contains(served.Tunings(), s.ID) && (s.Started.Before(expiry) || pub.Published.LacksIndex(s.Partition, s.Library, s.ID)) {
			err = errors.Join(err, pub.Published.Discard(s.Partition, s.Library, s.ID))
		}
	}
	for f := range folders {
		err = errors.Join(err, pub.Published.Clean(f.partition, f.library))
	}
	return err
}
