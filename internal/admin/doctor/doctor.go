// Package doctor checks that sweeping and fetching settings will work here.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"switchpoint/internal/serve"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/sys/disk"
	"switchpoint/internal/sys/units"
	"switchpoint/store"
)

// A Status is how a check came out.
type Status string

// The statuses. Only Failed keeps something from working.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// A Finding is the outcome of one check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// Options say what Examine may do besides looking.
type Options struct {
	// Repair restores published files from the history.
	Repair bool
	// Job tries what a sweep needs through a short job, where sweeps are submitted.
	Job bool
}

// Examine runs all checks. Inside a job it looks at the job's nodes, and leaves the history alone.
func Examine(ctx context.Context, job sweep.Job, request serve.Request, o Options) []Finding {
	if request.InJob && o == (Options{}) {
		return []Finding{served(request), nodes(ctx, request)}
	}
	return slices.Concat([]Finding{strays()}, sweeping(ctx, job, o.Job), history(ctx, job, o.Repair), []Finding{served(request)})
}

func strays() Finding {
	switch ids, err := sweep.Strays(); {
	case err != nil:
		return Finding{"strays", Failed, err.Error()}
	case len(ids) > 0:
		return Finding{"strays", Warning, "benchmark ranks are running; unless a sweep is, end these processes: " + strings.Join(ids, " ")}
	}
	return Finding{"strays", OK, "no benchmark rank is running on this machine"}
}

func sweeping(ctx context.Context, job sweep.Job, withJob bool) (findings []Finding) {
	d := batch.Dispatcher{Job: job}
	libraries, scheduler := job.Config.LibraryNames(), strings.ToLower(strings.ReplaceAll(job.Scheduler().Name(), " ", ""))
	record := demand.Load(job.Published, string(job.Config.Partition))
	var err error
	if d.Submit, err = batch.MustSubmit(ctx, job.Config, job.Env, true); err != nil {
		return []Finding{{scheduler, Failed, err.Error()}}
	} else if d.Submit {
		e, err := d.Estimate(ctx, libraries)
		if err != nil {
			return []Finding{{scheduler, Failed, err.Error()}}
		}
		cost := fmt.Sprintf("a sweep of %s would take %d node(s), for about %s node-hours", e.Partition, e.Nodes, units.Number(e.NodeHours, 3))
		if !withJob {
			cost += "; add --job to try a short one"
		}
		findings, record = []Finding{{scheduler, OK, cost}}, e.Demand
	}
	for _, name := range libraries {
		if withJob || !d.Submit {
			findings = append(findings, rehearsed(d.Rehearse(ctx, name))...)
		}
	}
	return append(findings, demanded(record, job.Config.Settings)...)
}

// demanded warns of demand that cannot be read, or that no sweep can serve.
func demanded(r demand.Record, settings config.Settings) (findings []Finding) {
	for _, fault := range r.Faults {
		findings = append(findings, Finding{"demand", Warning, fault})
	}
	switch shortfall := r.Shortfall(settings, 0); {
	case shortfall == nil:
	case shortfall.NodeHours == 0 && r.Source != demand.Ladder:
		findings = append(findings, Finding{"reach", OK, shortfall.Text})
	default:
		findings = append(findings, Finding{"reach", Warning, shortfall.Text})
	}
	return findings
}

func history(ctx context.Context, job sweep.Job, repair bool) []Finding {
	if !job.Home.HasHistory() {
		return append([]Finding{{"history", OK, fmt.Sprintf("none yet in %s", job.Home)}}, unknown(job, nil)...)
	}
	if !job.Home.OwnsHistory() && !repair {
		return []Finding{{"history", OK, fmt.Sprintf("%s is another user's, and was not checked", job.Home)}}
	}
	var known []store.Publication
	db, err := job.Home.Open(ctx)
	if err == nil {
		defer db.Close()
		err = db.Check(ctx)
	}
	if err == nil {
		known, err = db.Publications(ctx, store.Filter{})
	}
	if err != nil {
		return append([]Finding{{"history", Failed, err.Error()}}, room(job.Home)...)
	}
	published := Finding{"published", OK, fmt.Sprintf("%s agrees with the history", job.Published)}
	publisher := site.Publisher{History: db, Home: job.Home, Published: job.Published}
	switch differed, err := publisher.Republish(ctx, store.Filter{}, !repair); {
	case err != nil:
		published.Status, published.Detail = Failed, err.Error()
	case differed && repair:
		published.Detail = fmt.Sprintf("%s was restored from the history", job.Published)
	case differed:
		published.Status, published.Detail = Failed, fmt.Sprintf("%s differs from the history: run 'switchpoint doctor --repair'", job.Published)
	}
	sound := Finding{"history", OK, fmt.Sprintf("the database in %s is sound", job.Home)}
	return slices.Concat([]Finding{sound, published}, unknown(job, known), room(job.Home))
}

// unknown warns of tunings that this user could have published, and that the history lacks.
func unknown(job sweep.Job, known []store.Publication) (findings []Finding) {
	if unix.Access(string(job.Published), unix.W_OK) != nil {
		return nil
	}
	partitions, _ := job.Published.Partitions() // serving reports what cannot be read
	for _, partition := range partitions {
		for index, err := range job.Published.Indexes(partition) {
			if err == nil && len(index.Entries) > 0 && !slices.ContainsFunc(known, func(p store.Publication) bool {
				return p.Partition == index.Partition && p.Library.ID == index.Library.ID
			}) {
				findings = append(findings, Finding{"published", Warning, fmt.Sprintf("%s on %q is served, but no history in %s published it: "+
					"name the right --home, restore a backup, or sweep again", index.Library.ID, partition, job.Home)})
			}
		}
	}
	return findings
}

// room fails on a full disk, where the history can still be read.
func room(home site.Home) []Finding {
	const least = 1 << 20
	if free, err := disk.Free(string(home)); err == nil && free < least {
		const remedy = "free some space, or set keep_samples_days and run 'switchpoint prune'"
		return []Finding{{"disk", Failed, fmt.Sprintf("the disk of %s is full: %s", home, remedy)}}
	}
	return nil
}

func served(request serve.Request) Finding {
	switch settings, err := request.Settings(); {
	case errors.Is(err, publish.ErrDamaged):
		return Finding{"tuning", Failed, err.Error()}
	case err != nil:
		return Finding{"tuning", Warning, err.Error()}
	case len(settings.Dropped) > 0:
		return Finding{"tuning", Warning, settings.Dropped[0].String()}
	default:
		return Finding{"tuning", OK, "env serves " + settings.Tuning}
	}
}
