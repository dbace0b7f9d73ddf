package tuner_test

import (
	"fmt"
	"math"
	"os"
	"slices"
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
		if os.Getenv("DEBUG") == "2" && d.NodeHours > 15 {
			fmt.Printf("%v (%d nodes) %.0f %v: %.3f of %.3f %v\n", d.Layout, d.Nodes(), d.NodeHours, match.Answer, got, best, choices)
		}
		total, gain, most = total+d.NodeHours, gain+d.NodeHours*got, most+d.NodeHours*best
	}
	return share / total, gain / most, math.Exp(gain / total)
}

func TestRateOfNodeHoursServed(t *testing.T) {
	var p partition
	for night := range uint64(5) {
		s := tuner.Cluster(night, 512, time.Hour)
		began := time.Now()
		summary := p.sweep(t, s)
		if os.Getenv("DEBUG") != "" {
			fmt.Println(time.Since(began))
			for _, r := range summary.Results {
				fmt.Printf("%dx%d %s %s unit %.1f limits %v rules %d %v\n", r.Nodes(), r.PPN, r.Depth, r.Standing, r.Pace.Seconds, r.Level(collectives.Strict).Protocols, len(r.Level(collectives.Strict).Rules), slices.DeleteFunc(slices.Clone(r.Notes), func(n string) bool { return n[:5] == "Sizes" }))
			}
		}
		share, ofHindsight, gain := p.score(s)
		t.Logf("simulated, 512 nodes of 64, night %d: %d layouts in %s; %.1f%% of node-hours get settings, which gain %.3f, %.1f%% of hindsight's",
			night+1, len(summary.Results), summary.Spent.Round(time.Second), 100*share, gain, 100*ofHindsight)
	}
}
