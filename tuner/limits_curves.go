package tuner

import (
	"context"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

const (
	maxCurvePairs = 4
	// maxHeaderBytes is the most that a payload falls short of its eager limit.
	maxHeaderBytes = 256
)

var patterns = []collectives.Op{bench.PingPong, bench.Window}

// measureCurves times messages under the default limit and under the highest,
// and fits both protocols. It returns none if the limit cannot be tuned, and
// lowers the search's cap below any limit that the library cannot run.
func measureCurves(ctx context.Context, t target, search *protocols.Search, settled Settings, until, latest time.Duration) ([]protocols.Crossing, error) {
	var eager, rendezvous []bench.Sample
	var crossings []protocols.Crossing
	for range maxCurvePairs {
		ladder := search.Ladder()
		if len(ladder) == 0 {
			break
		}
		top := max(ladder[len(ladder)-1].EagerLimit, search.DefaultLimit)
		payload, samples, err := timeMessages(ctx, t, *search, settled, search.DefaultLimit, top)
		if err != nil {
			return nil, err
		}
		if payload == 0 {
			break
		}
		rendezvous = append(rendezvous, slices.DeleteFunc(samples, func(s bench.Sample) bool { return s.Bytes <= payload })...)

		reached, samples, err := timeMessages(ctx, t, *search, append(slices.Clone(settled), tuning.LimitSetting(search.At(top))), top-maxHeaderBytes, top)
		if err != nil {
			return nil, err
		}
		if reached == payload && payload < top-maxHeaderBytes {
			t.note("The %s was left alone: setting it changes nothing, so another layer carries the messages.", search.Transport.LimitName())
			return nil, nil
		}
		if reached < top-maxHeaderBytes {
			t.note("The library does not work with a %s of %s.", search.Transport.LimitName(), units.Bytes(top))
			search.MaxEager = top / 2
		} else {
			eager = append(eager, slices.DeleteFunc(samples, func(s bench.Sample) bool { return s.Bytes > top-maxHeaderBytes/2 })...)
			crossings = fitCrossings(search.Transport, payload, eager, rendezvous)
		}
		if next := t.spent + 2*t.unit(); next > latest || next > until && len(crossings) > 0 {
			break
		}
	}
	if len(crossings) == 0 {
		t.note("The %s was left alone: both protocols could not be timed at one core distance.", search.Transport.LimitName())
	}
	return crossings, nil
}

// timeMessages returns the largest eager payload up to probeBytes, or 0 if the
// launch failed, and times for messages around the limits.
func timeMessages(ctx context.Context, t target, search protocols.Search, settings Settings, probeBytes, top int) (int, []bench.Sample, error) {
	sizes := []int{wholeWords(search.DefaultLimit * 5 / 4)}
	for size := max(search.DefaultLimit/4, bench.WordBytes); size <= max(top, 2*search.DefaultLimit); size *= 2 {
		sizes = append(sizes, size)
	}
	peers := t.peers(search.Transport)
	trials := append([]bench.Trial{{Task: bench.Eager, Bytes: probeBytes, Peer: peers[0]}}, t.messageTimings(peers, sizes)...)
	launch, err := t.launch(ctx, Request{Phase: Curves, Choices: settings.Choices(), Trials: trials}, t.plan.Budget)
	samples := launch.Samples
	if err != nil || len(launch.faults) > 0 || len(samples) == 0 {
		return 0, nil, err
	}
	return int(samples[0].Value), samples[1:], nil
}

func fitCrossings(transport protocols.Transport, payload int, eager, rendezvous []bench.Sample) []protocols.Crossing {
	var crossings []protocols.Crossing
	for _, distance := range distances {
		for _, pattern := range patterns {
			crossing := protocols.Crossing{Transport: transport, Distance: distance, Pattern: string(pattern), DefaultPayload: payload}
			if transport == protocols.Network {
				crossing.Distance = protocols.Remote
			}
			// A distance that only one side met has too few points, and is left out.
			if crossing.Fit(curveAt(eager, pattern, distance), curveAt(rendezvous, pattern, distance)) == nil {
				crossings = append(crossings, crossing)
			}
		}
	}
	return crossings
}

// curveAt returns a pattern's time at each size at one distance, or nothing if
// that distance was met at too few of the sizes to draw the curve.
func curveAt(samples []bench.Sample, pattern collectives.Op, distance protocols.Distance) (points []model.Point) {
	sizes := map[int]bool{}
	for _, sample := range samples {
		if sample.Op != pattern {
			continue
		}
		sizes[sample.Bytes] = true
		if at, steady := sample.Distance(); steady && at == distance {
			points = append(points, model.Point{Bytes: sample.Bytes, Micros: sample.Value})
		}
	}
	if points = model.Medians(points); 3*len(points) < 2*len(sizes) {
		return nil
	}
	return points
}
