package tuner

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/protocols"
)

// mostKnobLaunches bounds reading back, screening and proving together, unless launches fail.
const mostKnobLaunches = 150

// transports are tuned in this order: the slower decides more.
var transports = []protocols.Transport{protocols.Network, protocols.SharedMemory}

// parameters are what the knobs phase found.
type parameters struct {
	// settings are the partition's and then the new ones, the strongest first.
	settings Settings
	// doubts have the gain so far of each level whose own settings have yet to show a clear one.
	// An eager limit that is lowered later keeps its proof.
	doubts map[collectives.Safety]stats.Estimate
	// proposals have what is known of each new knob, by its name.
	proposals map[string]proposal
	screened  []string
	searches  map[protocols.Transport]protocols.Search
	crossings []protocols.Crossing
}

// eagerLimit returns a transport's limit under the settings, or 0 if it is not known.
func (found parameters) eagerLimit(transport protocols.Transport) int {
	limit, _ := found.settings.Named(transport.LimitName())
	return cmp.Or(limit.Limit.EagerLimit, found.searches[transport].DefaultLimit)
}

// A factor is a knob as the search sees it.
type factor struct {
	Knob
	settings Settings
	// costs are the log gains that the settings must earn.
	costs []float64
}

func (f factor) isLimit() bool { return f.settings[0].IsLimit() }

// Any setting must earn leastCost. Memory for each peer adds to that with each doubling past freeBytes.
const leastCost, doublingCost, freeBytes, threadCost = 0.012, 0.003, 16 << 10, 0.03

func memoryCost(bytes int) float64 {
	return leastCost + doublingCost*math.Log2(1+float64(bytes)/freeBytes)
}

func factorOf(knob Knob) factor {
	f := factor{Knob: knob}
	for _, value := range knob.Values {
		cost := memoryCost(knob.MemoryOf(value))
		if knob.Thread {
			cost += threadCost
		}
		f.settings, f.costs = append(f.settings, knob.At(value)), append(f.costs, cost)
	}
	return f
}

// tuneKnobs adds to the partition's settings the smallest set of others that gets the gain.
// It aims to end by until, and must by latest.
func tuneKnobs(ctx context.Context, t target, until, latest time.Duration) (parameters, error) {
	found := parameters{doubts: map[collectives.Safety]stats.Estimate{}, proposals: map[string]proposal{}, searches: map[protocols.Transport]protocols.Search{}}
	share := until - t.spent
	searches, err := probe(ctx, t)
	if err != nil {
		return found, err
	}
	for _, search := range searches {
		found.searches[search.Transport] = search
	}
	found.settings = t.given.Where(func(s Setting) bool {
		search, isProbed := found.searches[s.Transport]
		return !s.IsLimit() || isProbed && search.Layer == s.Limit.Layer
	})
	knobs := t.openKnobs(found)
	// Reading back takes a launch. Where none could be screened, only a site's mistakes are worth that.
	if len(knobs) > 0 && until-t.spent < fewestScreening*t.costs.overhead && !slices.ContainsFunc(knobs, func(k Knob) bool { return k.Site }) {
		t.noteLimitsAlone()
		knobs = nil
	}
	reader, knobs, err := readDefaults(ctx, t, knobs, found.searches)
	if err != nil {
		return found, err
	}
	factors, err := found.limitFactors(ctx, t, searches, t.spent+portion(share, curvesShare), latest)
	if err != nil {
		return found, err
	}
	for _, knob := range knobs {
		factors = append(factors, factorOf(knob))
	}
	s, err := screen(ctx, t, found.settings, factors, until-portion(share, proofShare))
	if err != nil {
		return found, err
	}
	launches := mostKnobLaunches - len(s.launches) - 1 - len(collectives.Levels()) // reading back takes the rest
	for _, safety := range collectives.Levels() {
		proposals, err := reader.sound(ctx, s.propose(found.settings, safety, found.crossings))
		if err == nil {
			err = found.prove(ctx, t, proposals, &launches, deadlines{until, min(until+portion(share, proofShare), latest), latest})
		}
		if err != nil {
			return found, err
		}
	}
	found.screened = s.noteOutcomes(found.proposals)
	return found, nil
}

// homeOf returns the transport with whose knobs a knob is looked for. One
// that has none of its own goes with the slowest that the plan uses.
func (p Plan) homeOf(transport protocols.Transport) protocols.Transport {
	if transport == "" && slices.ContainsFunc(p.Layouts, func(l Layout) bool { return l.Uses(protocols.Network) }) {
		return protocols.Network
	}
	return cmp.Or(transport, protocols.SharedMemory)
}

// openKnobs returns the plan's knobs that may have an effect here, and that the partition has not settled.
func (t target) openKnobs(found parameters) []Knob {
	return slices.DeleteFunc(slices.Clone(t.plan.Knobs), func(k Knob) bool {
		home := t.plan.homeOf(k.Transport)
		isSettled := slices.Contains(t.settled, home) || slices.ContainsFunc(t.given, func(s Setting) bool { return t.plan.homeOf(s.Transport) == home })
		isCarried := slices.ContainsFunc(transports, func(transport protocols.Transport) bool {
			search, isProbed := found.searches[transport]
			return cmp.Or(k.Transport, transport) == transport && t.layout.Uses(transport) && (k.Transport == "" && k.Layer == "" || !isProbed || search.Layer == k.Layer)
		})
		isCalled := slices.ContainsFunc(t.ops(), func(op collectives.Op) bool { return cmp.Or(k.Op, describe(op).Op) == describe(op).Op })
		return isSettled || !isCarried || !isCalled || t.layout.Ranks < k.MinRanks || !t.plan.riskiest().Allows(k.Safety)
	})
}

// knob returns the plan's knob that has a setting among its values.
func (p Plan) knob(s Setting) (Knob, bool) {
	i := slices.IndexFunc(p.Knobs, func(k Knob) bool { return k.At(s.Value) == s && slices.Contains(k.Values, s.Value) })
	if i < 0 {
		return Knob{}, false
	}
	return p.Knobs[i], true
}

// allows reports whether a setting may be used.
func (p Plan) allows(s Setting) bool {
	if limit := s.Limit; s.IsLimit() {
		return limit.EagerLimit <= p.MaxEager && (limit.EagerLimit >= limit.DefaultLimit || p.AllowLowerEager)
	}
	_, isKnown := p.knob(s)
	return isKnown
}
