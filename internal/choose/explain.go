package choose

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// A Basis says what a choice rests on.
type Basis string

// The bases.
const (
	Measured     Basis = "measured"
	Interpolated Basis = "interpolated"
	Extrapolated Basis = "extrapolated"
)

// A Query asks about one cell.
type Query struct {
	Op     collectives.Op
	Bytes  int
	Ranks  int
	Safety collectives.Safety
}

// An Explanation is the best choice for a cell.
type Explanation struct {
	Bytes        int    `json:"bytes"`
	Algorithm    string `json:"algorithm"`
	SegmentBytes int    `json:"segment_bytes"`
	Fanout       int    `json:"fanout"`
	Basis        Basis  `json:"basis"`
	// Applied says that env deploys the choice. An extrapolated one is advice.
	Applied bool `json:"applied"`
	// Gain is over the default algorithm, as seen while selecting; 0 if unknown.
	Gain float64 `json:"selected_gain,omitempty"`

	Op     collectives.Op     `json:"collective"`
	Safety collectives.Safety `json:"safety"`
	tuning.Layout
	Tuning string `json:"tuning"`
}

// Candidate returns the choice.
func (e Explanation) Candidate() collectives.Candidate {
	if e.Algorithm == (collectives.Candidate{}).Name() {
		return collectives.Candidate{}
	}
	return collectives.Candidate{Algorithm: e.Algorithm, SegmentBytes: e.SegmentBytes, Fanout: e.Fanout}
}

// Explain answers a query from a family of one or more results.
func Explain(family []tuning.Result, q Query, offers Offers) Explanation {
	e := Explanation{Bytes: q.Bytes, Op: q.Op, Safety: q.Safety, Layout: tuning.Packed(q.Ranks, family[len(family)-1].PPN)}
	bytes := q.Bytes
	if q.Op == collectives.Barrier {
		bytes = 0
	}
	i, measured := slices.BinarySearchFunc(family, q.Ranks, func(r tuning.Result, ranks int) int { return r.Ranks - ranks })
	below, above := family[max(i-1, 0)], family[min(i, len(family)-1)]
	if measured {
		below = above
	}
	var choice collectives.Candidate
	switch {
	case q.Ranks < below.Ranks || q.Ranks > above.Ranks || !below.Scope.Holds(q.Op, bytes) || !above.Scope.Holds(q.Op, bytes):
		e.Basis, choice = Extrapolated, advise(above, q, offers)
	case measured:
		e.Basis, choice = Interpolated, above.Level(q.Safety).Rules.Choice(q.Op, bytes)
		if _, found := above.Curve(q.Op, choice).Find(bytes); found {
			e.Basis = Measured
		}
		e.Gain = gain(above, q.Op, bytes, choice)
	default:
		e.Basis, choice = Interpolated, Between(below, above, q.Ranks, q.Safety, offers).Choice(q.Op, bytes)
	}
	e.Algorithm, e.SegmentBytes, e.Fanout, e.Applied = choice.Name(), choice.SegmentBytes, choice.Fanout, e.Basis != Extrapolated
	return e
}

// advise returns the choice for the nearest measured cell, if it runs on this one.
func advise(nearest tuning.Result, q Query, offers Offers) collectives.Candidate {
	bytes := min(max(q.Bytes, nearest.Scope.MinBytes), nearest.Scope.MaxBytes)
	if q.Op == collectives.Barrier {
		bytes = 0
	}
	choice := nearest.Level(q.Safety).Rules.Choice(q.Op, bytes)
	if !slices.ContainsFunc(offers(q.Op, q.Ranks), func(o collectives.Offer) bool { return o.Candidate == choice && o.MinBytes <= q.Bytes }) {
		return collectives.Candidate{}
	}
	return choice
}
