package tuner_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/protocols"
	"switchpoint/tuner"
)

// toy is a simulated machine and its library. Its one algorithm takes half the default's time.
type toy struct{}

func (toy) Launch(_ context.Context, request tuner.Request) (bench.Launch, error) {
	launch := bench.Launch{Ranks: []bench.Rank{{Host: "a"}, {Host: "b"}}, Overhead: time.Second, Duration: time.Second}
	for _, trial := range request.Trials {
		sample := bench.Sample{Trial: trial, Value: 10, Wall: time.Millisecond}
		if !trial.Candidate.IsDefault() || !request.Choices.Rules.Choice(trial.Op, trial.Bytes).IsDefault() {
			sample.Value = 5
		}
		launch.Samples = append(launch.Samples, sample)
	}
	return launch, nil
}

func (toy) Offers(collectives.Op, tuner.Layout) []collectives.Offer {
	return []collectives.Offer{{Candidate: collectives.Candidate{Algorithm: "binomial"}, Safety: collectives.Reproducible}}
}

func (toy) Limits(protocols.Transport) []protocols.Limit                        { return nil }
func (toy) Obstacle(collectives.Op, bool, string) (string, []collectives.Offer) { return "", nil }
func (toy) Touched(collectives.Rule) []collectives.Op                           { return nil }
func (toy) Mishandles(bench.Trial, int) bool                                    { return false }

// Tune a simulated machine.
func ExampleSweep() {
	plan := tuner.Plan{
		Layouts: []tuner.Layout{{Ranks: 2, PPN: 1}}, Budget: 5 * time.Minute, MaxLoss: 0.2,
		Scope: tuner.Scope{Collectives: []collectives.Op{collectives.Bcast}, MinBytes: 8, MaxBytes: 4096},
	}
	results, err := tuner.Sweep{Plan: plan, Machine: toy{}, Library: toy{}}.Run(context.Background())
	if err != nil {
		log.Panic(err)
	}
	strict := results[0].Level(collectives.Strict)
	for _, rule := range strict.Rules {
		fmt.Println(rule.Op, rule.FromBytes, "to", rule.ToBytes, rule.Candidate)
	}
	fmt.Printf("speed-up %.1f\n", strict.Verified.Gain.Ratio)
	// Output:
	// bcast 8 to 4096 binomial
	// speed-up 2.0
}
