package tuner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/sys/units"
	"switchpoint/protocols"
)

// probe finds which layer's eager limit each transport has, and returns the
// searches that are worth making.
func (r *run) probe(ctx context.Context) ([]protocols.Search, error) {
	r.searches = map[protocols.Transport]protocols.Search{}
	hasSizes := slices.ContainsFunc(r.ops, func(op collectives.Op) bool { return op != collectives.Barrier })
	used := slices.DeleteFunc(slices.Clone(transports), func(t protocols.Transport) bool {
		return !hasSizes || len(r.peers(t)) == 0 || len(r.Library.Limits(t)) == 0
	})
	payloads, err := r.payloads(ctx, bench.Eager, used)
	if err != nil {
		return nil, err
	}
	var searches []protocols.Search
	var last protocols.Limit
	for i, payload := range payloads {
		limit, found := r.limitOf(used[i], payload)
		if !found {
			continue
		}
		search := r.search(used[i], limit, payload)
		if limit.Bytes == 0 {
			blocking, err := r.payloads(ctx, bench.Blocking, used[i:i+1])
			if err != nil || len(blocking) == 0 {
				return nil, err
			}
			search.Buffered = max(payload, blocking[0])
		}
		if limit.Shared && limit == last {
			searches[0].Buffered = max(searches[0].Buffered, search.Buffered)
		} else {
			searches, last = append(searches, search), limit
		}
	}
	for _, search := range searches {
		if r.searches[search.Transport] = search; search.Buffered > search.DefaultLimit && !search.AllowLower {
			r.note("Under %s, blocking sends are eager up to %s by default, so no lower %s was tried.", search.Layer, units.Bytes(search.Buffered), search.Transport.LimitName())
		}
	}
	return slices.DeleteFunc(searches, func(s protocols.Search) bool { return len(s.Ladder()) == 0 }), nil
}

// payloads returns the largest eager payload on each transport, or none after a fault.
func (r *run) payloads(ctx context.Context, task bench.Task, used []protocols.Transport) (payloads []int, err error) {
	var trials []bench.Trial
	for _, transport := range used {
		// Beyond the cap nothing is raised, so it does not matter how far beyond.
		trials = append(trials, bench.Trial{Task: task, Bytes: r.Plan.MaxEager, Peer: r.peers(transport)[0], Limit: time.Minute})
	}
	if len(trials) == 0 {
		return nil, nil
	}
	launch, err := r.launch(ctx, Request{Phase: Probe, Trials: trials}, r.Plan.Budget)
	if err == nil && len(launch.Samples) < len(trials) {
		r.note("The eager limits were left alone: probing them failed.")
		return nil, nil
	}
	for _, sample := range launch.Samples {
		payloads = append(payloads, int(sample.Value))
	}
	return payloads, err
}

// limitOf returns the first of the library's limits that explains a payload.
func (r *run) limitOf(transport protocols.Transport, payload int) (protocols.Limit, bool) {
	if payload == r.Plan.MaxEager {
		return protocols.Limit{}, false
	}
	for _, limit := range r.Library.Limits(transport) {
		if limit.Bytes == 0 || limit.Bytes-maxHeaderBytes <= payload && payload < limit.Bytes {
			return limit, true
		}
	}
	r.note("The %s was left alone: messages switch protocol at %d bytes, which no known parameter explains.", transport.LimitName(), payload)
	return protocols.Limit{}, false
}

func (r *run) search(transport protocols.Transport, limit protocols.Limit, payload int) protocols.Search {
	// From four ranks on, algorithms bundle blocks, and the cells' own messages
	// are larger than their sizes.
	largestMessage := r.Scope.MaxBytes
	if r.Ranks >= 4 {
		largestMessage *= 2
	}
	return protocols.Search{
		Transport: transport, Layer: limit.Layer, DefaultLimit: cmp.Or(limit.Bytes, payload+1), Buffered: payload,
		MaxEager: r.Plan.MaxEager, MaxBytes: largestMessage, MaxLoss: r.Plan.MaxLoss,
		AllowLower: r.Plan.AllowLowerEager, AssumeFar: r.Plan.AssumeFarCores,
	}
}
