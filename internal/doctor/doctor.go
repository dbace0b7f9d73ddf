// Package doctor checks that sweeping and fetching settings will work here.
package doctor

import (
	"context"
	"fmt"
	"strings"

	"switchpoint/internal/fetch"
	"switchpoint/internal/sweeps"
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

// Examine runs all checks. With repair it restores published files from the history.
func Examine(ctx context.Context, job sweeps.Job, request fetch.Request, repair bool) []Finding {
	findings := []Finding{strays(), library(ctx, job)}
	findings = append(findings, history(ctx, job, repair)...)
	return append(findings, tuning(request))
}

func strays() Finding {
	switch ids, err := sweeps.Strays(); {
	case err != nil:
		return Finding{"strays", Failed, err.Error()}
	case len(ids) > 0:
		return Finding{"strays", Warning, "benchmark ranks are running; unless a sweep is, end these processes: " + strings.Join(ids, " ")}
	}
	return Finding{"strays", OK, "no benchmark rank is running on this machine"}
}

func library(ctx context.Context, job sweeps.Job) Finding {
	p, err := job.DryRun(ctx)
	if err != nil {
		return Finding{"mpi", Failed, err.Error()}
	}
	return Finding{"mpi", OK, fmt.Sprintf("%s (%s) builds the benchmark and starts it on %d host(s)", p.Site.Library.Describe().ID, p.Mpirun, len(p.Nodes))}
}

func history(ctx context.Context, job sweeps.Job, repair bool) []Finding {
	if !job.Home.HasHistory() {
		return []Finding{{"history", OK, fmt.Sprintf("none yet in %s", job.Home)}}
	}
	db, err := job.Home.Open(ctx)
	if err == nil {
		defer db.Close()
		err = db.Check(ctx)
	}
	if err != nil {
		return []Finding{{"history", Failed, err.Error()}}
	}
	published := Finding{"published", OK, fmt.Sprintf("%s agrees with the history", job.Published)}
	switch differed, err := job.Republish(ctx, db, !repair); {
	case err != nil:
		published.Status, published.Detail = Failed, err.Error()
	case differed && repair:
		published.Detail = fmt.Sprintf("%s was restored from the history", job.Published)
	case differed:
		published.Status, published.Detail = Failed, fmt.Sprintf("%s differs from the history: run 'switchpoint doctor --repair'", job.Published)
	}
	return []Finding{{"history", OK, fmt.Sprintf("the database in %s is sound", job.Home)}, published}
}

func tuning(request fetch.Request) Finding {
	switch settings, err := request.Settings(); {
	case err != nil:
		return Finding{"tuning", Warning, err.Error()}
	case len(settings.Dropped) > 0:
		return Finding{"tuning", Warning, settings.Dropped[0].String()}
	default:
		return Finding{"tuning", OK, "env serves " + settings.Tuning}
	}
}
