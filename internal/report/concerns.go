package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/site"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// A Concern is something that an administrator should see to, and the command that does.
type Concern struct {
	Kind         Kind
	Reason, Next string
}

// A Kind of concern is more pressing than those after it.
type Kind int

// The kinds.
const (
	Slower Kind = iota
	Failed
	Interrupted
	Stale
	Setback
	ImportedOnly
	NeverSwept
	Pinned
	Staged
	Unserved
)

func (k Kind) String() string {
	return []string{"program slower", "failed", "interrupted", "stale", "gain fell", "imported only", "never swept", "pinned", "staged", "jobs unserved"}[k]
}

// mostUnserved of the node-hours are left to later nights without a word.
const mostUnserved = 0.1

// ConcernsOf returns those that a status shows, the most pressing first.
func ConcernsOf(s site.Status) (all []Concern) {
	add := func(kind Kind, next, format string, args ...any) {
		all = append(all, Concern{kind, fmt.Sprintf(format, args...), next})
	}
	last, meanwhile := cmp.Or(s.LastSweep, &store.Sweep{}), "Jobs keep their tuning."
	if s.State == site.Untuned {
		meanwhile = "Jobs get the default."
	}
	switch {
	case last.Status == store.Failed:
		add(Failed, sweepCommand(s), "Sweep %s failed: %s. %s", last.ID, strings.TrimSuffix(Cause(*last), "."), meanwhile)
	case last.Status == store.Interrupted:
		add(Interrupted, sweepCommand(s, "--resume"), "Sweep %s was stopped before its end. %s", last.ID, meanwhile)
	case s.Library == "" && s.LastSweep == nil:
		add(NeverSwept, sweepCommand(s), "No sweep has measured it. %s", meanwhile)
	}
	if s.State == site.Stale {
		add(Stale, sweepCommand(s), "The tuning is stale, as %s.", s.Reason)
	}
	if s.Pinned {
		add(Pinned, libraryCommand(s, "unpin"), "Jobs are held at %s, and no sweep changes that.", s.Served())
	}
	if s.Staged != "" {
		add(Staged, libraryCommand(s, "promote"), "Tuning %s is ready, and jobs do not get it until it is promoted.", s.Staged)
	}
	// The ladder is a guess at jobs that nobody has run.
	if share := s.Coverage.Of(tuning.NotMeasured); s.State == site.Current && share > mostUnserved && s.Coverage.Demand.Source != demand.Ladder {
		add(Unserved, libraryCommand(s, "coverage"), "%s of the node-hours are in jobs whose layout was not measured, and get the default.", demand.Percent(share))
	}
	return all
}

// Cause says in a line why a sweep did not finish. What a child process said last is usually part of that.
func Cause(sweep store.Sweep) string {
	first, rest, _ := strings.Cut(sweep.Error, "\n")
	return first + strings.TrimPrefix(rest[strings.LastIndex(rest, "\n")+1:], "  |")
}

func sweepCommand(s site.Status, more ...string) string {
	words := []string{"switchpoint", "sweep", "--partition", tuning.NodesOf(s.Partition)}
	if s.Name != "" {
		words = append(words, "--library", s.Name)
	}
	if tuning.IsForCalls(s.Partition) {
		words = append(words, "--per-call")
	}
	return shellescape.QuoteCommand(slices.Concat(words, more))
}

func libraryCommand(s site.Status, name string) string {
	return shellescape.QuoteCommand([]string{"switchpoint", name, "--partition", s.Partition, "--library", s.Label()})
}
