package batch

import (
	"context"
	"slices"

	"switchpoint/internal/mpi"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// settingsDigest changes with whatever bears on how a library is swept.
func (d Dispatcher) settingsDigest(name string) string {
	settings, library, _ := d.Config.WithLibrary(name) // callers have their names from the settings
	settings.Schedule, settings.FullSweepDays, settings.StaleAfterDays, settings.Staging = "", 0, 0, false
	return digest.Of(struct {
		Settings config.Settings
		Library  config.Library
	}{settings, library})
}

// filesDigest changes when a library is upgraded, if this host shares its files.
// If it does not, the digest still stays the same from one look to the next.
func filesDigest(library mpi.Description) string { return digest.Of(library.Stamps()) }

func (d Dispatcher) filter(library string) store.Filter {
	return store.Filter{Partition: d.Partition(), LibraryName: &library, Origin: store.OnlyMeasured}
}

func withdrew(sweep store.Sweep) bool {
	return slices.ContainsFunc(sweep.Layouts, func(o store.Outcome) bool { return o.Standing == tuning.Withdraws })
}

// Due says why a library should be swept without waiting for its schedule, or
// returns "". Any sweep settles the matter, so a failure is not tried over and over.
func (d Dispatcher) Due(ctx context.Context, history *store.Store, name string) (string, error) {
	last, err := history.Newest(ctx, d.filter(name))
	if err != nil || last.Active() {
		return "", err
	} else if last.ID == "" {
		return "it is new", nil
	}
	library, err := history.Library(ctx, last.Library)
	switch job := last.Job; {
	case err != nil:
		return "", err
	case job == nil && library.ChangedHere() != "", job != nil && job.Files != "" && job.Files != filesDigest(library):
		return "its library has changed", nil
	case job != nil && job.Unattended && job.Settings != d.settingsDigest(name):
		return "its settings have changed", nil
	case last.Recheck && withdrew(last):
		return "its tuning was withdrawn", nil
	}
	return "", nil
}

// economise returns an interrupted sweep in place of a fresh one, and the baseline
// under which a recheck would do. Both need the settings to be unchanged.
func (d Dispatcher) economise(ctx context.Context, history *store.Store, fresh store.Sweep) (store.Sweep, baseline, error) {
	filter := d.filter(fresh.LibraryName)
	alike := func(s store.Sweep) bool {
		return s.Job != nil && s.Job.Settings == d.settingsDigest(fresh.LibraryName) &&
			d.Config.FullSweepDays > 0 && s.Started.After(d.Config.FullSweepDays.DaysAgo())
	}
	last, err := history.Newest(ctx, filter)
	if err != nil {
		return fresh, baseline{}, err
	}
	if last.Status == store.Interrupted && last.Job != nil && last.Job.Settings == d.settingsDigest(fresh.LibraryName) {
		fresh = last
	}
	filter.Complete = true
	full, err := history.Newest(ctx, filter)
	if err != nil || !alike(full) || withdrew(last) || last.ID != full.ID && last.Library != "" && !last.Recheck {
		return fresh, baseline{}, err
	}
	nodes, err := history.Nodes(ctx, full.ID)
	if err != nil {
		return fresh, baseline{}, err
	}
	return fresh, baseline{full.Library, nodes[0].Processor}, nil
}
