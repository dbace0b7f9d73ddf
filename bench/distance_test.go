package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"switchpoint/protocols"
)

func TestOnePairOfCoresDoesNotClassifyACollectiveOverSeveralHosts(t *testing.T) {
	for lastHost, want := range map[string]protocols.Distance{"a": protocols.Near, "b": protocols.Unknown} {
		script := "for host in a a " + lastHost + "; do echo @rank $host k 0 9 CPU; done; echo @ready 3; " +
			"echo @result 0 1 8 90 95 0.01; echo @result 0 1 8 90 95 0.01; echo @end"
		launch, err := Run(t.Context(), Job{
			Command: []string{"sh", "-c", script}, Folder: t.TempDir(), Ranks: 3, StartLimit: time.Minute,
			Trials: []Trial{{Task: Time, Peer: 1, Limit: time.Minute}, {Task: Messages, Peer: 1, Limit: time.Minute}},
		})
		if err != nil || len(launch.Samples) != 2 {
			t.Fatal(launch, err)
		}
		if got, steady := launch.Samples[0].Distance(); got != want || !steady {
			t.Errorf("last rank on %s: the collective is %s, want %s", lastHost, got, want)
		}
		if got, _ := launch.Samples[1].Distance(); got != protocols.Near {
			t.Errorf("last rank on %s: messages between that very pair are %s", lastHost, got)
		}
	}
}

// cluster returns samples whose round trips lie between two times.
func cluster(random *rand.Rand, count int, low, high float64) []Sample {
	trip := func() float64 { return low * math.Pow(high/low, random.Float64()) }
	samples := make([]Sample, count)
	for i := range samples {
		samples[i] = Sample{TripBefore: trip(), TripAfter: trip()}
	}
	return samples
}

func TestTheNearLimitSuitsTheMachine(t *testing.T) {
	type span struct {
		count     int
		low, high float64
		want      protocols.Distance
	}
	const near, far = protocols.Near, protocols.Far
	// A span with a count of 0 is met only after calibrating, and one that wants nothing is of strays.
	for name, spans := range map[string][]span{
		"chiplets":                {{20, 70, 140, near}, {20, 360, 510, far}},
		"two quick distances":     {{20, 35, 50, near}, {20, 120, 170, far}},
		"two slow distances":      {{20, 190, 260, near}, {20, 600, 900, far}},
		"a rare distance":         {{45, 190, 260, near}, {5, 600, 900, far}},
		"strays in between":       {{30, 190, 260, near}, {1, 300, 500, ""}, {30, 600, 900, far}},
		"one just under 180":      {{40, 140, 200, near}},
		"one just over 180":       {{40, 165, 240, far}},
		"one, with interruptions": {{40, 140, 200, near}, {1, 5000, 9000, ""}},
		"far cores come later":    {{40, 70, 80, near}, {0, 100, 140, near}, {0, 360, 510, far}},
		"near cores come later":   {{40, 360, 510, far}, {0, 70, 140, near}},
	} {
		for seed := range uint64(50) {
			random := rand.New(rand.NewPCG(seed, 0))
			first := make([]Sample, 30) // without a round trip
			for _, s := range spans {
				first = append(first, cluster(random, s.count, s.low, s.high)...)
			}
			limit := CalibrateNearLimit(first)
			for _, s := range slices.DeleteFunc(slices.Clone(spans), func(s span) bool { return s.want == "" }) {
				sample := Sample{Trial: Trial{NearLimit: limit}, TripBefore: s.low, TripAfter: s.high}
				if got, steady := sample.Distance(); got != s.want || !steady {
					t.Errorf("%s, seed %d: with a limit of %g, %g to %g ns are not all %s", name, seed, limit, s.low, s.high, s.want)
				}
			}
		}
	}
}

func TestTheNearLimitIsTheGeometricMiddleOfTwoClusters(t *testing.T) {
	if got := CalibrateNearLimit(slices.Repeat([]Sample{{TripBefore: 200, TripAfter: 800}}, 4)); got != 400 {
		t.Errorf("got %g, want 400", got)
	}
}

func TestWithoutRoundTripsTheNearLimitIs180(t *testing.T) {
	for _, samples := range [][]Sample{nil, make([]Sample, 9), {{TripBefore: 50, TripAfter: 90}}} {
		trial := Trial{NearLimit: CalibrateNearLimit(samples)}
		below, _ := Sample{Trial: trial, TripBefore: 179}.Distance()
		at, _ := Sample{Trial: trial, TripBefore: 180}.Distance()
		if below != protocols.Near || at != protocols.Far {
			t.Errorf("%v: got a limit of %g", samples, trial.NearLimit)
		}
	}
}
