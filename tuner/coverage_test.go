package tuner_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

// A partition is what some nights have published.
type partition struct {
	index   mpi.Index
	current []tuning.Result
	merged  map[string]choose.Merged
	nights  int
}

func (p *partition) sweep(t *testing.T, s tuner.Sweep) tuner.Summary {
	t.Helper()
	s.Current, s.Verified = p.current, p.index.Digests()
	summary, err := s.Summarise(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	p.nights++
	found := tuning.Tuning{ID: fmt.Sprint("night", p.nights), Results: summary.Results, Reach: s.Plan.Reach}
	p.index, _ = publish.Build(libraryFor(s), found, p.index, p.current)
	for _, result := range summary.Results {
		if result.Standing.Publishes() {
			p.current = append(slices.DeleteFunc(slices.Clone(p.current), func(r tuning.Result) bool { return r.Layout == result.Layout }), result)
		}
	}
	if p.merged == nil {
		p.merged = map[string]choose.Merged{}
	}
	for _, region := range choose.Regions(p.current, s.Plan.Reach) {
		merged := region.Merge(collectives.Strict, s.Vet)
		p.merged[digest.Of(merged)] = merged
	}
	return summary
}

// score returns the share of the node-hours that is given settings, and of hindsight's gain that they get.
func (p *partition) score(s tuner.Sweep) (share, ofHindsight, gain float64) {
	var total, most float64
	for _, d := range s.Plan.Demand {
		match := p.index.Match(d.Layout, collectives.Strict)
		choices := p.merged[match.Served.Digest].On(d.Ranks, s.Vet)
		if match.Basis == tuning.Measured {
			choices = tuning.Tuning{Results: p.current}.Result(d.Layout).Level(collectives.Strict).Choices
		}
		if match.State == tuning.Tuned {
			share += d.NodeHours
		}
		got, best := tuner.TrueGains(s.Plan, d.Layout, choices)
		total, gain, most = total+d.NodeHours, gain+d.NodeHours*got, most+d.NodeHours*best
	}
	return share / total, gain / most, math.Exp(gain / total)
}

func TestRateOfNodeHoursServed(t *testing.T) {
	t.Parallel()
	nodes, budget, nights := 16, 20*time.Minute, uint64(2)
	if tuner.IsBenchmark() {
		nodes, budget, nights = 512, time.Hour, 5
	}
	var p partition
	for night := range nights {
		s := tuner.Cluster(night, nodes, budget)
		summary := p.sweep(t, s)
		share, ofHindsight, gain := p.score(s)
		t.Logf("simulated, %d nodes of 64, night %d: %d layouts in %s; %.1f%% of node-hours get settings, which gain %.3f, %.1f%% of hindsight's",
			nodes, night+1, len(summary.Results), summary.Spent.Round(time.Second), 100*share, gain, 100*ofHindsight)
		if share < 0.8 || night == nights-1 && (share < 0.95 || ofHindsight < 0.9) || summary.Spent > budget*21/20 {
			t.Fail()
		}
	}
}

// served returns the share of the node-hours that measurements speak for.
func (p *partition) served(s tuner.Sweep) (share float64) {
	var total float64
	for _, d := range s.Plan.Demand {
		if total += d.NodeHours; p.index.Answer(d.Layout, collectives.Strict).IsServed() {
			share += d.NodeHours
		}
	}
	return share / total
}

func TestAShortSweepSaysWhatItLeavesAndItsAdviceWorks(t *testing.T) {
	t.Parallel()
	const budget = 5 * time.Minute
	var p partition
	s := tuner.Cluster(1, 8, budget)
	forecast, err := s.Forecast(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	summary := p.sweep(t, s)
	share, advice := p.served(s), 0
	for _, result := range summary.Results {
		advice += strings.Count(strings.Join(result.Notes, " "), "--budget")
	}
	if share == 0 || share >= forecast.Most || advice != 1 || summary.Spent < budget*7/10 {
		t.Fatalf("%s: %.2f served in %s, with %d pieces of advice", budget, share, summary.Spent, advice)
	}
	if math.Abs(forecast.After-share) > 0.25 || forecast.Enough <= budget || len(forecast.Unserved) == 0 {
		t.Errorf("%s served %.2f, after this forecast: %+v", budget, share, forecast)
	}
	var fresh partition
	fresh.sweep(t, tuner.Cluster(2, 8, forecast.Enough))
	p.sweep(t, tuner.Cluster(2, 8, summary.Advised))
	if min(p.served(s), fresh.served(s)) < forecast.Most-0.02 {
		t.Errorf("%s more reached %.2f and %s at once %.2f, not %.2f", summary.Advised, p.served(s), forecast.Enough, fresh.served(s), forecast.Most)
	}
}

func TestAShortOrNarrowSweepTakesNothingAway(t *testing.T) {
	t.Parallel()
	var p partition
	wide := tuner.Cluster(1, 4, 20*time.Minute)
	p.sweep(t, wide)
	share, _, gain := p.score(wide)
	short, narrow, small := tuner.Cluster(2, 4, 2*time.Minute), tuner.Cluster(3, 4, 20*time.Minute), tuner.Cluster(4, 2, 10*time.Minute)
	narrow.Plan.Scope.Collectives, narrow.Plan.Scope.MaxBytes = []collectives.Op{collectives.Bcast}, 4096
	wider := tuner.Cluster(5, 4, time.Minute)
	wider.Plan.Scope.Collectives = collectives.All()
	for s, want := range map[*tuner.Sweep]bool{&narrow: false, &wider: true} {
		s.Current = p.current
		if f, err := s.Forecast(t.Context()); err != nil || f.Widens != want || (f.Before == 0) != want {
			t.Errorf("%v: %v, %+v", s.Plan.Scope, err, f)
		}
	}
	for i, s := range []tuner.Sweep{short, narrow, small} {
		p.sweep(t, s)
		if shareNow, _, gainNow := p.score(wide); shareNow < share || gainNow < 0.98*gain {
			t.Errorf("sweep %d left %.3f of %.3f served, and a gain of %.3f of %.3f", i, shareNow, share, gainNow, gain)
		}
	}
}

func TestALaterNightChecksWhatIsServedBetween(t *testing.T) {
	t.Parallel()
	var p partition
	first, later := tuner.Large(1, 0.5, full(4), full(16)), tuner.Large(2, 0.5, full(4), full(16))
	p.sweep(t, first)
	if answer := p.index.Answer(full(5), collectives.Strict); answer != (tuning.Answer{State: tuning.Tuned, Basis: tuning.Interpolated}) {
		t.Fatal(answer)
	}
	later.Plan.Flexible, later.Plan.Demand = true, []tuner.Demand{{Layout: full(5), NodeHours: 1}}
	tuner.SlowOn(later, full(5), "a")
	summary := p.sweep(t, later)
	match := p.index.Match(full(5), collectives.Strict)
	if result := (tuning.Tuning{Results: summary.Results}).Result(full(5)); result.Standing != tuner.Withdraws || len(match.Served.Algorithms) > 0 {
		t.Errorf("the layout's standing is %q, and it gets %v", result.Standing, match.Served.Algorithms)
	}
}

func TestARecheckTakesTheLayoutsThatItsBudgetPaysFor(t *testing.T) {
	t.Parallel()
	var p partition
	layouts := []tuning.Layout{full(2), full(3), full(4), full(6)}
	var unit float64
	for _, result := range p.sweep(t, tuner.Large(1, 0.5, layouts...)).Results {
		unit = max(unit, result.Pace.Seconds)
	}
	rechecked := map[tuning.Layout]bool{}
	for seed := range uint64(6) {
		night := tuner.Large(seed, 0.5, layouts...)
		night.Plan.Recheck, night.Plan.Budget = true, time.Duration(20*unit*float64(time.Second))
		for _, result := range p.sweep(t, night).Results {
			rechecked[result.Layout] = result.Standing == tuner.Holds
		}
	}
	if len(rechecked) < 3 || slices.Contains(slices.Collect(maps.Values(rechecked)), false) {
		t.Errorf("six nights rechecked %v", rechecked)
	}
}

func TestALimitThatHasBegunToLoseIsWithdrawnEverywhereInOneNight(t *testing.T) {
	t.Parallel()
	var p partition
	limited := func() (layouts []tuning.Layout) {
		for _, result := range p.current {
			if len(result.Level(collectives.Strict).Protocols) > 0 {
				layouts = append(layouts, result.Layout)
			}
		}
		return layouts
	}
	p.sweep(t, tuner.Cluster(1, 4, 20*time.Minute))
	if len(limited()) == 0 {
		t.Fatal("the first night raised no limit")
	}
	published := p
	for seed := range uint64(3) {
		p = published
		later := tuner.Cluster(2+seed, 4, 20*time.Minute)
		tuner.SlowEager(later)
		if spent := p.sweep(t, later).Spent; len(limited()) > 0 || spent > later.Plan.Budget*21/20 {
			t.Errorf("seed %d: after %s these keep the limit: %v", seed, spent, limited())
		}
	}
}

func TestALimitThatIsFoundLateReachesTheLayoutsMeasuredBefore(t *testing.T) {
	t.Parallel()
	thin := func(nodes int) tuning.Layout { return tuning.Packed(nodes, 1) }
	for seed := range uint64(5) {
		var p partition
		first, later := tuner.Large(seed, 1, thin(2)), tuner.Large(seed, 1, thin(2), thin(3), thin(4))
		first.Plan.Budget, later.Plan.Budget = 5*time.Minute, 30*time.Minute
		later.Plan.Flexible, later.Plan.Extend, later.Plan.Reach = true, true, 2
		later.Plan.Demand = []tuner.Demand{{Layout: thin(2), NodeHours: 1}, {Layout: thin(3), NodeHours: 8}, {Layout: thin(4), NodeHours: 1}}
		for _, s := range []tuner.Sweep{first, later} {
			tuner.HideEagerGain(s, 4)
			p.sweep(t, s)
		}
		if answer := p.index.Answer(thin(5), collectives.Strict); answer != (tuning.Answer{State: tuning.Tuned, Basis: tuning.Extrapolated}) {
			t.Errorf("seed %d: 5 nodes are %s", seed, answer)
		}
		if notes := (tuning.Tuning{Results: p.current}).Result(thin(3)).Notes; strings.Contains(strings.Join(notes, " "), "eager limit") {
			t.Errorf("seed %d: 3 nodes are still told %q", seed, notes)
		}
	}
}
