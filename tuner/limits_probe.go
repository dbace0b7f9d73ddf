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

// probeLimit is how long a trial may take whose cost the pilot says nothing of.
const probeLimit = time.Minute

// probe finds which layer's eager limit each transport has, and returns the
// bounds of a search for a better one.
func probe(ctx context.Context, t target) ([]protocols.Search, error) {
	used := slices.DeleteFunc(slices.Clone(transports), func(transport protocols.Transport) bool {
		return !t.hasLimit(transport) || len(t.peers(transport)) == 0
	})
	payloads, err := eagerPayloads(ctx, t, bench.Eager, used)
	if err != nil {
		return nil, err
	}
	var searches []protocols.Search
	var last protocols.Limit
	for i, payload := range payloads {
		limit, found := limitOf(t, used[i], payload)
		if !found {
			continue
		}
		search := searchFor(t, used[i], limit, payload)
		if limit.Bytes == 0 {
			blocking, err := eagerPayloads(ctx, t, bench.Blocking, used[i:i+1])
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
		if search.Buffered > search.DefaultLimit && !search.AllowLower {
			t.note("Under %s, blocking sends are eager up to %s by default, so no lower %s was tried.",
				search.Layer, units.Bytes(search.Buffered), search.Transport.LimitName())
		}
	}
	return searches, nil
}

// hasLimit reports whether a transport has an eager limit that the scope's calls may feel.
func (t target) hasLimit(transport protocols.Transport) bool {
	return slices.ContainsFunc(t.ops(), collectives.Op.HasSize) && len(t.library.Limits(transport)) > 0
}

// eagerPayloads returns the largest eager payload on each transport, or none after a fault.
func eagerPayloads(ctx context.Context, t target, task bench.Task, used []protocols.Transport) (payloads []int, err error) {
	var trials []bench.Trial
	for _, transport := range used {
		// Beyond the cap nothing is raised, so it does not matter how far beyond.
		trials = append(trials, bench.Trial{Task: task, Bytes: t.plan.MaxEager, Peer: t.peers(transport)[0], Limit: probeLimit})
	}
	if len(trials) == 0 {
		return nil, nil
	}
	launch, err := t.launch(ctx, Request{Phase: Probe, Trials: trials}, t.plan.Budget)
	if err == nil && len(launch.Samples) < len(trials) {
		t.note("The eager limits were left alone: probing them failed.")
		return nil, nil
	}
	for _, sample := range launch.Samples {
		payloads = append(payloads, int(sample.Value))
	}
	return payloads, err
}

// limitOf returns the first of the library's limits that explains a payload.
func limitOf(t target, transport protocols.Transport, payload int) (protocols.Limit, bool) {
	if payload == t.plan.MaxEager {
		return protocols.Limit{}, false
	}
	for _, limit := range t.library.Limits(transport) {
		if limit.Bytes == 0 || limit.Bytes-maxHeaderBytes <= payload && payload < limit.Bytes {
			return limit, true
		}
	}
	t.note("The %s was left alone: messages switch protocol at %d bytes, which no known parameter explains.", transport.LimitName(), payload)
	return protocols.Limit{}, false
}

func searchFor(t target, transport protocols.Transport, limit protocols.Limit, payload int) protocols.Search {
	// From four ranks on, algorithms bundle blocks, and the cells' own messages
	// are larger than their sizes.
	largestMessage := t.scope.MaxBytes
	if t.layout.Ranks >= 4 {
		largestMessage *= 2
	}
	return protocols.Search{
		Transport: transport, Layer: limit.Layer, DefaultLimit: cmp.Or(limit.Bytes, payload+1), Buffered: payload,
		MaxEager: t.plan.MaxEager, MaxBytes: largestMessage, MaxLoss: t.plan.MaxLoss,
		AllowLower: t.plan.AllowLowerEager, AssumeFar: t.plan.AssumeFarCores,
	}
}
