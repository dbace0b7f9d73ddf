package batch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/cluster"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep"
)

// rehearsalNodes are the fewest that show the network.
const rehearsalNodes = 2

// A Rehearsal is what a sweep met on its hosts, up to its first measurement.
type Rehearsal struct {
	Library, Launcher string
	Hosts             int
	Fabrics           map[string]bench.Fabric
	// Notes are on hosts that were left out, and the like.
	Notes []string
}

// Rehearse prepares the sweep of a library as a night would, in a short job of its own if it has to be submitted.
func (d Dispatcher) Rehearse(ctx context.Context, library string) (r Rehearsal, err error) {
	if !d.Submit {
		err = d.Look(ctx, library, func(_ sweep.Job, p sweep.Prepared) error { r = rehearsalOf(p); return nil })
		return r, err
	}
	o := order{Format: spoolFormat, Partition: d.Config.Partition, Home: d.Home, Published: d.Published, Rehearsal: true}
	if o.Settings, o.Library, err = d.Config.WithLibrary(library); err != nil {
		return r, err
	}
	o.Settings.Ranks, o.Settings.PPN, o.Settings.MaxNodes, o.Settings.MaxNodeHours = nil, nil, rehearsalNodes, 0
	o.Settings.Budget = config.Duration(time.Minute)
	e, err := d.estimate(ctx, o.Settings, []string{library})
	if err != nil {
		return r, err
	}
	if err := errors.Join(d.Home.Create(), publish.MakeReadableFolder(string(d.Published))); err != nil {
		return r, site.WithRemedy(err)
	}
	folder, err := os.MkdirTemp(d.Home.Work(), "doctor-")
	if err != nil {
		return r, site.WithRemedy(err)
	}
	s := spool(folder)
	e.request.Name = jobName(filepath.Base(folder))
	if err := s.fill(o); err != nil {
		return r, errors.Join(err, os.RemoveAll(folder))
	} else if err := d.Scheduler().Submit(ctx, e.request, s.path(scriptFile)); err != nil {
		return r, errors.Join(err, os.RemoveAll(folder))
	}
	var last cluster.Job
	ending := d.await(ctx, e.request.Name, s, func(job cluster.Job) {
		if job != last {
			d.Log.Info(job)
		}
		last = job
	})
	result, hasOutcome, err := get[outcome](s, outcomeFile)
	switch {
	case errors.Is(ending, sweep.ErrInterrupted) && !hasOutcome && !errors.Is(ending, errNotCancelled):
		return r, errors.Join(errors.New("the job was stopped before it had finished: try again"), os.RemoveAll(folder))
	case !hasOutcome:
		// The error names the log, so only the rest goes.
		return r, errors.Join(ending, err, os.RemoveAll(s.path(programFile)))
	case result.Error != "":
		err = errors.New(result.Error)
	}
	return result.Rehearsal, errors.Join(err, os.RemoveAll(folder))
}

func (s spool) rehearse(ctx context.Context, job sweep.Job, o order) (Rehearsal, error) {
	p, err := job.Prepare(ctx, s.path("scratch"))
	if err != nil {
		return Rehearsal{}, err
	}
	_, err = served(o, job.Partition(), p.Machine.Library.Describe().ID)
	return rehearsalOf(p), err
}

func rehearsalOf(p sweep.Prepared) Rehearsal {
	r := Rehearsal{Library: p.Machine.Library.Describe().ID, Launcher: p.Mpirun, Hosts: len(p.Nodes), Fabrics: p.Machine.Fabrics(), Notes: p.Notes}
	if p.Machine.Steps != nil {
		r.Launcher = p.Machine.Steps.Name()
	}
	return r
}
