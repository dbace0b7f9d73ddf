package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
	"switchpoint/store"
)

// A Query says what to report on. Without an ID it is what is current for the
// library, or else the partition's newest import.
type Query struct {
	ID, Partition string
	// Library is a name or a fingerprint, if one was given.
	Library string
	// NamesPartition and NamesLibrary say that the ID must be theirs.
	NamesPartition, NamesLibrary bool
	// Index finds what is published for the library on a partition.
	Index              func(partition string) (mpi.Index, error)
	Safety, JobsSafety collectives.Safety
	Config             config.Config
}

// A NothingError says that a query has no answer, and what to run.
type NothingError struct{ error }

func (e NothingError) Unwrap() error { return e.error }

// Gather makes a report. Without a history it has no nights and no imports.
func Gather(ctx context.Context, publisher site.Publisher, q Query) (Report, error) {
	g := gatherer{Publisher: publisher, Report: Report{
		Format: Format, Safety: q.Safety, JobsSafety: q.JobsSafety, Evidence: Verified,
		Layouts: []Layout{}, Warnings: []string{}, Comparisons: []tuning.Comparison{}, Profiles: []profile.Profile{}, Nights: []Night{},
	}}
	if err := g.find(ctx, q); err != nil {
		// A node may have been surveyed before any sweep.
		if _, nothing := errors.AsType[NothingError](err); nothing && q.ID == "" && g.History != nil {
			if g.Node, _ = g.History.Survey(ctx, q.Partition); g.Node != nil {
				g.Partition = q.Partition
				return g.Report, nil
			}
		}
		return Report{}, err
	}
	slices.SortFunc(g.Layouts, func(a, b Layout) int { return a.Compare(b.Layout) })
	// Predicting every time is half of the work.
	var all sync.WaitGroup
	for i := range g.Layouts {
		l := &g.Layouts[i]
		all.Go(func() { l.Summary, l.ModelErrors = SummaryOf(l.Result, g.Safety, g.Evidence), modelErrors(l.Result) })
	}
	all.Wait()
	if g.Evidence != Verified {
		return g.Report, nil
	}
	err := g.addHistory(ctx, q.Config)
	return g.Report, err
}

type gatherer struct {
	site.Publisher
	Report
}

func (g *gatherer) find(ctx context.Context, q Query) error {
	if q.ID == "" {
		q.NamesPartition, q.NamesLibrary = false, false // what is found is the nearest that there is
		index, err := q.Index(q.Partition)
		if err == nil && len(index.Entries) > 0 {
			c := q.Config.For(config.Name(index.Partition))
			c.Safety = config.Safety(q.Safety)
			g.Coverage = new(demand.Load(g.Published, index.Partition).Coverage(index, c))
			return g.addCurrent(ctx, index)
		} else if usage.Is(err) {
			return err
		}
		sweep, problem := g.newest(ctx, store.Filter{Partition: q.Partition, Library: index.Library.ID, Complete: err == nil, Origin: originAfter(err)})
		if q.ID = sweep.ID; q.ID == "" {
			return cmp.Or(problem, g.nothing(q.Partition, err))
		}
	}
	sweep, err := g.newest(ctx, store.Filter{ID: q.ID})
	if err != nil {
		return err
	} else if sweep.Status == store.Imported {
		if err := q.check(sweep); err != nil {
			return err
		}
		return g.addImport(ctx, sweep)
	}
	t, err := g.Tuning(ctx, q.ID)
	if err != nil {
		return NothingError{err}
	}
	if err := q.check(store.Sweep{Partition: t.Partition, Library: t.Library, LibraryName: sweep.LibraryName}); err != nil {
		return err
	}
	index, _ := publish.IndexNamed(g.Published, t.Partition, t.Library) // without one, it is not current
	g.add(t, index, t.Results)
	return nil
}

// check refuses a sweep of another partition or library than the query names.
func (q Query) check(s store.Sweep) error {
	if q.NamesPartition && q.Partition != s.Partition && q.Partition != tuning.NodesOf(s.Partition) {
		return NothingError{usage.Mark(fmt.Errorf("%s is of partition %q, not %q: leave the partition out, or choose another id", q.ID, s.Partition, q.Partition))}
	} else if !q.NamesLibrary || q.Library != "" && (q.Library == s.Library || q.Library == s.LibraryName) {
		return nil
	}
	if index, _ := q.Index(s.Partition); index.Library.ID != s.Library { // without one, it is not this library
		return NothingError{usage.Mark(fmt.Errorf("%s is of library %q, not the one that was named: leave the library out, or choose another id", q.ID, cmp.Or(s.LibraryName, s.Library)))}
	}
	return nil
}

// originAfter says where to look when nothing is served: a library that has an
// index has a staged or withdrawn sweep, and otherwise there may be an import.
func originAfter(noIndex error) store.Origin {
	if noIndex == nil {
		return store.OnlyMeasured
	}
	return store.OnlyImported
}

func (g *gatherer) newest(ctx context.Context, filter store.Filter) (store.Sweep, error) {
	if g.History == nil {
		return store.Sweep{}, nil
	}
	return g.History.Newest(ctx, filter)
}

func (g *gatherer) nothing(partition string, cause error) error {
	err := fmt.Errorf("nothing to report: %w, or 'switchpoint import' what you have measured",
		cmp.Or(cause, errors.New("no tuning is current: run 'switchpoint sweep'")))
	if others, _ := g.Published.Partitions(); len(others) > 0 && !slices.Contains(others, partition) {
		err = fmt.Errorf("%w, or choose a --partition from %q", err, others)
	}
	return NothingError{err}
}

func (g *gatherer) addCurrent(ctx context.Context, index mpi.Index) error {
	for _, id := range index.Tunings() {
		t, err := g.Tuning(ctx, id)
		if err != nil {
			return err
		}
		g.add(t, index, slices.DeleteFunc(slices.Clone(t.Results), func(r tuning.Result) bool { return !serves(index, id, r.Layout) }))
	}
	return nil
}

func serves(index mpi.Index, id string, layout tuning.Layout) bool {
	return slices.ContainsFunc(index.Measured(), func(e mpi.Entry) bool { return e.Tuning == id && e.Layout() == layout })
}

func (g *gatherer) add(t tuning.Tuning, index mpi.Index, results []tuning.Result) {
	g.Partition, g.Library = t.Partition, t.Library
	g.Sweeps = append(g.Sweeps, Sweep{t.ID, t.Created, t.Cost})
	own, _ := publish.IndexOf(g.Published, index, t.ID) // one that was never served has no files
	for _, result := range results {
		l := Layout{Result: result, Tuning: t.ID, Current: serves(index, t.ID, result.Layout), Held: t.Held, Variables: []tuning.Variable{}}
		if match := own.Match(result.Layout, g.Safety); match.IsServed() {
			groups, err := publish.Serve(g.Published, own, match.Entry, match.Served.Portion)
			if l.Variables = append(l.Variables, tuning.Deployment{Groups: groups}.Variables()...); err != nil {
				g.Warnings = append(g.Warnings, err.Error())
			}
		}
		g.Layouts = append(g.Layouts, l)
	}
}
