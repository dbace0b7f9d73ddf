package tuner_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/openmpi"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/sweep"
	"switchpoint/internal/tuning"
	"switchpoint/store"
	"switchpoint/tuner"
)

// library writes Open MPI's files for the simulated machine's algorithms.
type library struct {
	publish.Library
	sweep tuner.Sweep
}

func (l library) Vet(op collectives.Op, c collectives.Candidate, ranks int) (collectives.Offer, bool) {
	return l.sweep.Vet(op, c, ranks)
}

func libraryFor(s tuner.Sweep) library {
	description := mpi.Description{Identity: mpi.Identity{ID: "lib", Family: openmpi.Family, Version: "5.0.0"}}
	for _, op := range s.Plan.Scope.Collectives {
		for i, offer := range s.Library.Offers(op, tuner.Layout{}) {
			description.Algorithms = append(description.Algorithms, mpi.Algorithm{Op: op, Name: offer.Algorithm, ID: i + 1})
		}
	}
	return library{openmpi.New(description), s}
}

// night runs a sweep, and publishes the tuning in a new home.
func night(t *testing.T, s tuner.Sweep, storesLaunches bool) site.Home {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	library := libraryFor(s)
	ctx, home, record := t.Context(), site.Home(t.TempDir()), store.NewSweep("batch", store.Running)
	history, err := home.Open(ctx)
	must(err)
	defer history.Close()
	must(history.Begin(ctx, record, library.Describe(), nil, []byte("{}")))
	if storesLaunches {
		s.Machine = stored{s.Machine, func(launch store.Launch) error { return history.AddLaunch(ctx, record.ID, launch) }}
	}
	found := tuning.Tuning{Format: tuning.Format, ID: record.ID, Partition: "batch", Library: "lib", Created: time.Now()}
	found.Results, err = s.Run(ctx)
	must(err)
	_, err = site.Publisher{History: history, Home: home, Published: home.Published()}.Commit(ctx, found, library, "", false)
	must(err)
	return home
}

// stored keeps launches as a real sweep does, but on the simulated clock.
type stored struct {
	tuner.Machine
	keep func(store.Launch) error
}

func (s stored) Launch(ctx context.Context, request tuner.Request) (launch bench.Launch, err error) {
	keep := func(record store.Launch) error {
		record.Duration = record.Overhead
		for _, sample := range record.Samples {
			record.Duration += sample.Wall
		}
		launch = record.Launch
		return s.keep(record)
	}
	_, err = sweep.NewJournal(s.Machine, nil, keep, time.Now()).Launch(ctx, request)
	return launch, err
}

// hasRules reports whether a job of full nodes is served a rules file.
func hasRules(t *testing.T, home site.Home, nodes int) bool {
	t.Helper()
	index, err := publish.IndexNamed(home.Published(), "batch", "")
	if err != nil {
		t.Fatal(err)
	}
	match := index.Match(full(nodes), collectives.Strict)
	groups, err := publish.Serve(home.Published(), index, match.Entry, match.Served.Portion)
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(groups, func(g tuning.Group) bool { return g.Name == tuning.RulesGroup })
}

func full(nodes int) tuner.Layout { return tuner.Layout{Ranks: nodes * 128, PPN: 128} }

func TestANightOnAThousandNodesIsPublishedAsItWasVerified(t *testing.T) {
	for mergedShare, want := range map[float64]bool{0.5: true, 2: false} {
		home := night(t, tuner.Large(1, mergedShare, full(1024), full(16)), false)
		if !hasRules(t, home, 1024) || !hasRules(t, home, 16) || hasRules(t, home, 100) != want {
			t.Errorf("merged files that take %v of the time: want them served: %v, and the measured layouts' own in any case", mergedShare, want)
		}
	}
}

func TestRateOfTheHistorysGrowth(t *testing.T) {
	home := night(t, tuner.Large(1, 0.5, full(8)), true)
	files, _ := filepath.Glob(filepath.Join(string(home), "*"))
	var bytes int64
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && strings.Contains(file, "history") {
			bytes += info.Size()
		}
	}
	t.Logf("simulated, a sweep of 1,024 ranks: the history holds %.2f MB (target: under 3)", float64(bytes)/1e6)
	if bytes == 0 || bytes > 3e6 {
		t.Fail()
	}
}
