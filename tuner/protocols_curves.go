package tuner

import (
	"context"
	"maps"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/stats"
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

// peers returns the ranks that rank 0 reaches over a transport, at each distance
// that there may be: ranks are dealt out to cores, or to sockets in turn.
func (r *run) peers(transport protocols.Transport) []int {
	switch {
	case transport == protocols.Network && r.remote > 0:
		return []int{r.remote}
	case transport == protocols.Network:
		return nil
	case len(r.local) > 3:
		return []int{r.local[0], r.local[1], r.local[len(r.local)-1]}
	}
	return r.local
}

// messageTimings returns trials of both point-to-point patterns.
func (r *run) messageTimings(peers, sizes []int) []bench.Trial {
	var trials []bench.Trial
	for _, peer := range peers {
		for _, trial := range r.timings(patterns, sizes) {
			trial.Task, trial.Peer = bench.Messages, peer
			trials = append(trials, trial)
		}
	}
	return trials
}

// measureCurves times messages under the default limit and under the highest,
// and fits both protocols. It returns none if the limit cannot be tuned, and
// lowers the search's cap below any limit that the library cannot run.
func (r *run) measureCurves(ctx context.Context, search *protocols.Search, settled []protocols.Setting, until, latest time.Duration) ([]protocols.Crossing, error) {
	var eager, rendezvous []bench.Sample
	var crossings []protocols.Crossing
	for range maxCurvePairs {
		ladder := search.Ladder()
		if len(ladder) == 0 {
			break
		}
		top := max(ladder[len(ladder)-1].EagerLimit, search.DefaultLimit)
		payload, samples, err := r.timeMessages(ctx, *search, settled, search.DefaultLimit, top)
		if err != nil {
			return nil, err
		}
		if payload == 0 {
			break
		}
		rendezvous = append(rendezvous, slices.DeleteFunc(samples, func(s bench.Sample) bool { return s.Bytes <= payload })...)

		reached, samples, err := r.timeMessages(ctx, *search, append(slices.Clone(settled), search.At(top)), top-maxHeaderBytes, top)
		if err != nil {
			return nil, err
		}
		if reached == payload && payload < top-maxHeaderBytes {
			r.note("The %s was left alone: setting it changes nothing, so another layer carries the messages.", search.Transport.LimitName())
			return nil, nil
		}
		if reached < top-maxHeaderBytes {
			r.note("The library does not work with a %s of %s.", search.Transport.LimitName(), units.Bytes(top))
			search.MaxEager = top / 2
		} else {
			eager = append(eager, slices.DeleteFunc(samples, func(s bench.Sample) bool { return s.Bytes > top-maxHeaderBytes/2 })...)
			crossings = fitCrossings(search.Transport, payload, eager, rendezvous)
		}
		if next := r.spent + 2*r.unit(); next > latest || next > until && len(crossings) > 0 {
			break
		}
	}
	if len(crossings) == 0 {
		r.note("The %s was left alone: both protocols could not be timed at one core distance.", search.Transport.LimitName())
	}
	return crossings, nil
}

// timeMessages returns the largest eager payload up to probeBytes, or 0 if the
// launch failed, and times for messages around the limits.
func (r *run) timeMessages(ctx context.Context, search protocols.Search, settings []protocols.Setting, probeBytes, top int) (int, []bench.Sample, error) {
	sizes := []int{wholeWords(search.DefaultLimit * 5 / 4)}
	for size := max(search.DefaultLimit/4, bench.WordBytes); size <= max(top, 2*search.DefaultLimit); size *= 2 {
		sizes = append(sizes, size)
	}
	peers := r.peers(search.Transport)
	trials := append([]bench.Trial{{Task: bench.Eager, Bytes: probeBytes, Peer: peers[0]}}, r.messageTimings(peers, sizes)...)
	launch, err := r.launch(ctx, Request{Phase: Curves, Choices: tuning.Choices{Protocols: settings}, Trials: trials}, r.Plan.Budget)
	samples, faults := split(launch, trials)
	if err != nil || len(faults) > 0 || len(samples) == 0 {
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
			if crossing.Fit(medians(eager, pattern, distance), medians(rendezvous, pattern, distance)) == nil {
				crossings = append(crossings, crossing)
			}
		}
	}
	return crossings
}

// medians returns a pattern's time at each size at one distance, or nothing if
// that distance was met at too few of the sizes to draw the curve.
func medians(samples []bench.Sample, pattern collectives.Op, distance protocols.Distance) []model.Point {
	times, sizes := map[int][]float64{}, map[int]bool{}
	for _, sample := range samples {
		sizes[sample.Bytes] = true
		if at, steady := sample.Distance(); steady && at == distance && sample.Op == pattern {
			times[sample.Bytes] = append(times[sample.Bytes], sample.Value)
		}
	}
	if 3*len(times) < 2*len(sizes) {
		return nil
	}
	var points []model.Point
	for _, bytes := range slices.Sorted(maps.Keys(times)) {
		points = append(points, model.Point{Bytes: bytes, Micros: stats.Median(times[bytes])})
	}
	return points
}
