package tuner

import (
	"slices"
	"testing"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/mpi/openmpi"
	"switchpoint/internal/tuning"
)

// slowLinks runs Open MPI's bcasts at about their formulas' times on links of
// 100 Mbit/s, with the linear one as the default.
func slowLinks(t *testing.T, adjust func(*Plan)) (tuning.Result, map[string]time.Duration) {
	t.Helper()
	line := model.Hockney{Alpha: 30, Beta: 0.08}
	m, plan := newSimulated(30), simulatedPlan(30)
	m.slowdown = func(c call) float64 {
		candidate := c.candidate
		if candidate.IsDefault() {
			candidate.Algorithm = "basic_linear"
		}
		micros, known := collectives.Cost(line.Network(), c.op, candidate, c.layout.Ranks, c.bytes)
		if !known {
			micros = line.Micros(c.bytes)
		}
		return micros / (1 + float64(c.bytes)/1e4)
	}
	plan.Layouts, plan.Scope.Collectives = []tuning.Layout{{Ranks: 8, PPN: 1}}, []collectives.Op{collectives.Bcast}
	plan.MaxEager, plan.Budget = 0, time.Hour
	adjust(&plan)
	results, err := Sweep{Plan: plan, Machine: m, Library: openmpi.Reference()}.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	raced := map[string]time.Duration{}
	for _, request := range slices.DeleteFunc(m.requests, func(r Request) bool { return r.Phase != Race }) {
		for _, trial := range request.Trials {
			micros, _ := collectives.Cost(line.Network(), trial.Op, trial.Candidate, 8, trial.Bytes)
			raced[trial.Candidate.Algorithm] += time.Duration(micros) * time.Microsecond
			raced["all"] += time.Duration(micros) * time.Microsecond
		}
	}
	return results[0], raced
}

func TestTheModelsSaveRacingAndFindTheSameWinner(t *testing.T) {
	guided, guidedTime := slowLinks(t, func(*Plan) {})
	exhaustive, exhaustiveTime := slowLinks(t, func(p *Plan) { p.Exhaustive = true })
	for _, result := range []tuning.Result{guided, exhaustive} {
		if got := result.Level(collectives.Fast).Rules.Choice(collectives.Bcast, 700_000).String(); got != "pipeline segment=8192" {
			t.Errorf("got %s; notes %v", got, result.Notes)
		}
	}
	if 4*guidedTime["all"] > exhaustiveTime["all"] {
		t.Errorf("the race took %s of simulated time, against %s", guidedTime["all"], exhaustiveTime["all"])
	}
	for _, offer := range openmpi.Reference().Offers(collectives.Bcast, tuning.Packed(8, 8)) {
		if guidedTime[offer.Algorithm] == 0 {
			t.Errorf("%s was never tried", offer.Algorithm)
		}
	}
	if beta := guided.Paths[0].LogGP.Segments[0].PerByte; beta < 0.07 || beta > 0.09 {
		t.Errorf("G is %v", beta)
	}
}

func TestOnlyAShortlistIsRaced(t *testing.T) {
	result, raced := slowLinks(t, func(p *Plan) {
		p.Shortlist = collectives.Rules{{Op: collectives.Bcast, Candidate: collectives.Candidate{Algorithm: "binary_tree"}}}
	})
	if got := bcastChoice(result, collectives.Fast, 700_000); got != "binary_tree" || raced["pipeline"] > 0 {
		t.Errorf("got %s, having raced %v", got, raced)
	}
}
