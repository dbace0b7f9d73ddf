package choose

import (
	"slices"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// on returns a result in which an algorithm has a gain, and a rule if that is one.
func on(nodes, ppn int, algorithm string, gain float64) tuning.Result {
	winner := algorithm
	if gain < MinGain {
		winner = ""
	}
	result := measured(nodes*ppn, winner, map[string]float64{algorithm: gain})
	result.PPN = ppn
	for i := range result.Curves {
		for j, p := range result.Curves[i].Points {
			micros, _ := collectives.Cost(model.Hockney{Alpha: 1, Beta: 0.01}.Network(), collectives.Bcast, collectives.Candidate{Algorithm: "binomial"}, result.Ranks, p.Bytes)
			result.Curves[i].Points[j].Micros = micros / p.Gain
		}
	}
	return result
}

// servedTo names the algorithm that a communicator gets in a job of some layout, or "nothing".
func servedTo(results []tuning.Result, reach float64, job tuning.Layout, ranks int) string {
	for _, region := range Regions(results, reach) {
		if region.Holds(job) {
			merged := region.Merge(collectives.Fast, vet)
			own := merged.For(region.BySize(results, merged, collectives.Fast, vet), job.Ranks)
			return own.On(ranks, vet).Rules.Choice(collectives.Bcast, 500).Name()
		}
	}
	return "nothing"
}

func TestBetweenAndBeyondMeasuredLayouts(t *testing.T) {
	type results = []tuning.Result
	steady := results{on(4, 8, "binomial", 2), on(16, 8, "binomial", 2)}
	for name, test := range map[string]struct {
		results    results
		reach      float64
		ranks, ppn int
		want       string
	}{
		"between":                    {steady, 2, 64, 8, "binomial"},
		"an uneven last node":        {steady, 2, 61, 8, "binomial"},
		"below the smallest":         {steady, 2, 16, 8, "nothing"},
		"at the end of the reach":    {steady, 2, 256, 8, "binomial"},
		"past it":                    {steady, 2, 257, 8, "nothing"},
		"without reach":              {steady, 1, 136, 8, "nothing"},
		"beyond a lone layout":       {steady[1:], 2, 136, 8, "nothing"},
		"a gain that fades":          {results{on(8, 8, "binomial", 2), on(16, 8, "binomial", 1.2)}, 2, 256, 8, "default"},
		"a cost that is not known":   {results{on(4, 8, "a", 2), on(16, 8, "a", 2)}, 2, 256, 8, "default"},
		"thinner than any":           {steady, 2, 32, 4, "nothing"},
		"between ranks per node":     {append(results{on(4, 2, "binomial", 2), on(16, 2, "binomial", 2)}, steady...), 2, 32, 4, "binomial"},
		"a lone layout lies between": {append(results{on(4, 1, "binomial", 2), on(16, 1, "binomial", 2), on(16, 2, "binomial", 2)}, steady...), 2, 32, 4, "binomial"},
		"the thinner nodes lose":     {append(results{on(4, 2, "binomial", 0.7), on(16, 2, "binomial", 0.7)}, steady...), 2, 32, 4, "default"},
	} {
		if got := servedTo(test.results, test.reach, tuning.Packed(test.ranks, test.ppn), test.ranks); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestACostThatRunsAwayIsNotServedBeyond(t *testing.T) {
	results := []tuning.Result{on(4, 8, "basic_linear", 1.3), on(16, 8, "basic_linear", 1.3)}
	for i := range results {
		results[i].Curves = append(results[i].Curves, on(results[i].Nodes(), 8, "binomial", 1).Curve(collectives.Bcast, collectives.Candidate{Algorithm: "binomial"}))
	}
	if between, beyond := servedTo(results, 2, tuning.Packed(64, 8), 64), servedTo(results, 2, tuning.Packed(256, 8), 256); between != "basic_linear" || beyond != "default" {
		t.Errorf("%s between, and %s beyond", between, beyond)
	}
}

func TestAnEagerLimitStopsWhereItsMemoryRunsAway(t *testing.T) {
	for nodes, want := range map[int]int{4: 1, 256: 0} {
		results := []tuning.Result{on(nodes/2, 64, "binomial", 2), on(nodes, 64, "binomial", 2)}
		for _, result := range results {
			result.Levels[0].Protocols = []protocols.Setting{{Transport: protocols.Network, EagerLimit: 128 << 10, DefaultLimit: 64 << 10}}
		}
		regions := Regions(results, 2)
		beyond := regions[slices.IndexFunc(regions, func(r Region) bool { return r.Holds(tuning.Packed(2*nodes*64, 64)) })]
		if got := beyond.Merge(collectives.Fast, vet).Protocols; len(got) != want {
			t.Errorf("beyond %d nodes: %v", nodes, got)
		}
	}
}

func TestASmallerCommunicatorGetsWhatHoldsHoweverItLies(t *testing.T) {
	full := []tuning.Result{on(1, 2, "a", 2), on(1, 4, "a", 2), on(2, 4, "a", 2), on(8, 4, "a", 2)}
	for name, test := range map[string]struct {
		thin []tuning.Result
		want string
	}{
		"it gains on thin nodes too":   {[]tuning.Result{on(2, 1, "a", 2), on(8, 1, "a", 2)}, "a"},
		"it loses on thin nodes":       {[]tuning.Result{on(2, 1, "a", 0.7), on(8, 1, "a", 0.7)}, "default"},
		"thin nodes were not measured": {nil, "default"},
	} {
		results, job := slices.Concat(full, test.thin), tuning.Packed(32, 4)
		if own, part := servedTo(results, 1, job, 32), servedTo(results, 1, job, 4); own != "a" || part != test.want {
			t.Errorf("%s: the job gets %s, and 4 of its ranks %s", name, own, part)
		}
	}
}

func TestALayoutUnderAnOldLimitCostsTheOthersNothing(t *testing.T) {
	for stale := range 5 {
		var results []tuning.Result
		for i := range 5 {
			result, limit := on(2<<i, 1, "binomial", 2), 512
			if i == stale {
				limit = 256
			}
			result.Levels[0].Protocols = []protocols.Setting{{Transport: protocols.Network, EagerLimit: limit, DefaultLimit: 128}}
			results = append(results, result)
		}
		if got := servedTo(results, 1, tuning.Packed(7, 1), 7); got != "binomial" {
			t.Errorf("with the old limit on %s, 7 ranks get %s", results[stale].Layout, got)
		}
	}
}
