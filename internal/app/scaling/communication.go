package scaling

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
)

// A form says how many start-ups one call pays on some ranks, and how many times
// its size it moves.
type form struct {
	text             string
	startUps, volume func(ranks float64) float64
}

func once(ranks float64) float64   { return min(ranks-1, 1) }
func others(ranks float64) float64 { return ranks - 1 }
func steps(ranks float64) float64  { return math.Ceil(math.Log2(ranks)) }

// formOf returns a collective's, or for "" that of one message.
func formOf(op collectives.Op) form {
	switch d := op.Describe(); {
	case op == "":
		return form{"(alpha + beta * m)", once, once}
	case !op.HasSize():
		return form{"log2(ranks) * alpha", steps, func(float64) float64 { return 0 }}
	case min(d.Sent, d.Received) == collectives.BlockPerRank:
		return form{"(ranks - 1) * (alpha + beta * m)", others, others}
	case max(d.Sent, d.Received) == collectives.BlockPerRank:
		return form{"(log2(ranks) * alpha + (ranks - 1) * beta * m)", steps, others}
	}
	return form{"log2(ranks) * (alpha + beta * m)", steps, steps}
}

// A Communication is the model of one collective, or of all point-to-point calls,
// whose time cannot be told apart between a send and its wait.
type Communication struct {
	Name string       `json:"name"`
	Kind profile.Kind `json:"kind"`
	// Form is the time of one call, where m is Bytes over Calls. Both are one rank's.
	Form  string `json:"form"`
	Calls Fit    `json:"calls"`
	Bytes Fit    `json:"bytes"`
	// The runs scale the machine's alpha and beta by these, and say what share of
	// the computation's time ranks spend waiting here for one another.
	AlphaScale float64 `json:"alpha_scale"`
	BetaScale  float64 `json:"beta_scale"`
	Waiting    float64 `json:"waiting"`
	// The line is the scaled one, on the largest run's layout.
	model.Hockney
	Error float64 `json:"error"`

	op collectives.Op
}

// group names the model that a function's time goes to.
func group(function string) string {
	if kind, _ := profile.PatternOf(function); kind == profile.PointToPoint {
		return string(kind)
	}
	return function
}

// usage is one rank's part in a group. Calls on a smaller communicator count as
// the fewer calls on all ranks that would cost the same.
func usage(p profile.Profile, name string) (calls, bytes, seconds float64) {
	ranks := float64(p.Ranks)
	for function, call := range p.Calls {
		if group(function) != name {
			continue
		}
		seconds += call.Seconds / ranks
		_, op := profile.PatternOf(function)
		for _, on := range call.Communicators {
			if size := float64(cmp.Or(on.Ranks, p.Ranks)); op != "" || profile.Sends(function) {
				calls += float64(on.Count) / ranks * formOf(op).startUps(size) / formOf(op).startUps(ranks)
				bytes += float64(on.Bytes) / ranks * formOf(op).volume(size) / max(formOf(op).volume(ranks), 1)
			}
		}
	}
	return calls, bytes, seconds
}

const (
	alphaColumn, betaColumn = 1 << 0, 1 << 1
	// Calls up to the first size say nothing of beta, and from the second nothing of alpha.
	allStartUp, allTransfer = 1 << 10, 128 << 10
	// mostWaiting is what ranks wait when one in four has all the work.
	mostWaiting = 3
)

func (m *Model) fitCommunication(name string) Communication {
	c := Communication{Name: name}
	c.Kind, c.op = profile.PatternOf(name)
	c.Form = formOf(c.op).text
	runs := slices.DeleteFunc(slices.Clone(m.runs), func(p profile.Profile) bool { return p.Ranks == 1 })
	c.Calls = fitLaw(pointsOf(runs, func(p profile.Profile) float64 { calls, _, _ := usage(p, name); return calls }), varying(runs, m.Parameters))
	c.Bytes = fitLaw(pointsOf(runs, func(p profile.Profile) float64 { _, bytes, _ := usage(p, name); return bytes }), varying(runs, m.Parameters))

	// Errors count by the run's whole time, which is what is to be predicted, and by
	// its ranks, since the largest runs show best how crowded the network gets.
	var weights, targets, sizes []float64
	for _, p := range runs {
		weights = append(weights, float64(p.Ranks))
	}
	floats.Scale(math.Sqrt(float64(len(runs)))/floats.Norm(weights, 2), weights)
	columns := make([][]float64, 3)
	for i, p := range runs {
		calls, bytes, seconds := usage(p, name)
		latency, transfer := m.costs(c.op, p.Layout, calls, bytes)
		for j, cost := range []float64{latency, transfer, computing(p)} {
			columns[j] = append(columns[j], weights[i]*cost/p.Seconds)
		}
		targets, sizes = append(targets, weights[i]*seconds/p.Seconds), append(sizes, bytes/max(calls, 1))
	}
	best := math.Inf(1)
	for subset := 1; subset < 1<<3; subset++ {
		scales, leftOut, ok := m.fitScales(columns, targets, subset)
		// A few runs can fit any column by chance, so what no machine does is ruled out.
		ok = ok && scales[2] <= mostWaiting &&
			(subset&alphaColumn == 0 || slices.Min(sizes) < allTransfer) && (subset&betaColumn == 0 || slices.Max(sizes) > allStartUp)
		// Each further scale must cut the error by a tenth.
		if score := leftOut * math.Pow(1.1, float64(bits.OnesCount(uint(subset)))); ok && score < best {
			best, c.Error = score, leftOut
			c.AlphaScale, c.BetaScale, c.Waiting = scales[0], scales[1], scales[2]
		}
	}
	line, _ := m.machine.line(m.largest.Layout)
	c.Hockney = model.Hockney{Alpha: c.AlphaScale * line.Alpha, Beta: c.BetaScale * line.Beta}
	return c
}

// fitScales fits the columns that a subset's bits pick. On a swept machine the
// others keep its parameters: a cost that small runs do not show is there at scale.
func (m *Model) fitScales(columns [][]float64, targets []float64, subset int) (scales []float64, leftOut float64, ok bool) {
	scales = make([]float64, 3)
	if _, swept := m.machine.line(m.largest.Layout); swept {
		scales[0], scales[1] = 1, 1
	}
	var picked [][]float64
	rest := slices.Clone(targets)
	for j, column := range columns {
		if subset&(1<<j) != 0 {
			picked = append(picked, column)
		} else {
			floats.AddScaled(rest, -scales[j], column)
		}
	}
	r, ok := regress(picked, rest)
	for j := range scales {
		if ok && subset&(1<<j) != 0 {
			scales[j], r.coefficients = r.coefficients[0], r.coefficients[1:]
		}
	}
	return scales, r.error(), ok
}

// costs returns the seconds of start-ups and of transfer, by the machine's own parameters.
func (m *Model) costs(op collectives.Op, layout tuning.Layout, calls, bytes float64) (latency, transfer float64) {
	line, _ := m.machine.line(layout)
	ranks := float64(layout.Ranks)
	return calls * formOf(op).startUps(ranks) * line.Alpha / 1e6, bytes * formOf(op).volume(ranks) * line.Beta / 1e6
}

// communicating returns a communication's time, and what the tuning would save of it.
func (m *Model) communicating(c Communication, at profile.Setting, layout tuning.Layout, computation Estimate) (seconds Estimate, saved float64) {
	if layout.Ranks == 1 {
		return Estimate{}, 0
	}
	calls, bytes := c.Calls.At(at), c.Bytes.At(at)
	latency, transfer := m.costs(c.op, layout, c.AlphaScale, c.BetaScale)
	messages := calls.times(latency).plus(bytes.times(transfer))
	// An exchange of point-to-point messages is most like an alltoall.
	gain := m.machine.gain(cmp.Or(c.op, collectives.Alltoall), layout.Ranks, bytes.Value/max(calls.Value, 1))
	seconds = messages.plus(computation.times(c.Waiting))
	// The fit's error is a share of the whole run, and at least that of this part.
	return seconds.widened(c.Error, len(m.runs)-2), messages.Value * (1 - 1/gain)
}
