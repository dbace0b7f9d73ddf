package scaling

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/p2p"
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
	Scales
	// The line is the scaled one, for the largest run's layout and mean size.
	model.Hockney
	Error float64 `json:"error"`

	op collectives.Op
	// sizes are the largest run's.
	sizes mix
}

// group names the model that a function's time goes to.
func group(function string) string {
	if kind, _ := profile.PatternOf(function); kind == profile.PointToPoint {
		return string(kind)
	}
	return function
}

// groups returns them all, since what is small here may dominate at scale.
func (m *Model) groups() []string {
	seen := map[string]bool{}
	for _, p := range m.runs {
		for function, call := range p.Calls {
			if p.Ranks > 1 && call.Seconds > 0 {
				seen[group(function)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// A batch is one rank's calls of like size. Calls on a smaller communicator count as
// the fewer calls on all ranks that would cost the same.
type batch struct{ size, calls, bytes float64 }

// A mix is all of a group's.
type mix []batch

func (x mix) total() (sum batch) {
	for _, b := range x {
		sum.calls, sum.bytes = sum.calls+b.calls, sum.bytes+b.bytes
	}
	if sum.calls > 0 {
		sum.size = sum.bytes / sum.calls
	}
	return sum
}

// scaledTo returns the mix with other totals, its sizes in the same proportions.
func (x mix) scaledTo(calls, bytes float64) (scaled mix) {
	own := x.total()
	if own.bytes == 0 || calls == 0 {
		return mix{{bytes / max(calls, 1), calls, bytes}}
	}
	for _, b := range x {
		scaled = append(scaled, batch{b.size * bytes / calls / own.size, b.calls * calls / own.calls, b.bytes * bytes / own.bytes})
	}
	return scaled
}

// usage is one rank's part in a group.
func usage(p profile.Profile, name string) (calls mix, seconds float64) {
	ranks := float64(p.Ranks)
	for _, function := range slices.Sorted(maps.Keys(p.Calls)) {
		if group(function) != name {
			continue
		}
		seconds += p.Calls[function].Seconds / ranks
		_, op := profile.PatternOf(function)
		if op == "" && !profile.Sends(function) {
			continue
		}
		for _, on := range p.Calls[function].Communicators {
			form, members := formOf(op), float64(cmp.Or(on.Ranks, p.Ranks))
			for _, bucket := range on.Sizes {
				calls = append(calls, batch{
					size:  float64(bucket.Bytes) / float64(max(bucket.Count, 1)),
					calls: float64(bucket.Count) / ranks * form.startUps(members) / max(form.startUps(ranks), 1),
					bytes: float64(bucket.Bytes) / ranks * form.volume(members) / max(form.volume(ranks), 1),
				})
			}
		}
	}
	return calls, seconds
}

func (m *Model) fitCounts(name string) Communication {
	c := Communication{Name: name}
	c.Kind, c.op = profile.PatternOf(name)
	c.Form = formOf(c.op).text
	c.sizes, _ = usage(m.largest, name)
	runs, known := m.parallelRuns(), prior{isCount: true}
	if c.op == "" {
		known.faces = []Factor{{Parameter: profile.Ranks, Dimensions: 2}, {Parameter: profile.Ranks, Dimensions: 3}}
	}
	total := func(p profile.Profile) batch { calls, _ := usage(p, name); return calls.total() }
	c.Calls = fitLaw(pointsOf(runs, func(p profile.Profile) float64 { return total(p).calls }), varying(runs, m.Parameters), known)
	known.faces = m.facesOf(c.Calls.Law)
	known.hints = known.faces
	c.Bytes = fitLaw(pointsOf(runs, func(p profile.Profile) float64 { return total(p).bytes }), varying(runs, m.Parameters), known)
	return c
}

// facesOf returns how bytes grow with the ranks if the calls are those of a halo. A face
// keeps its size if a rank's work does, and otherwise shrinks with its part of the domain.
func (m *Model) facesOf(calls Law) (faces []Factor) {
	var ranks, work []float64
	for _, p := range m.runs {
		ranks, work = append(ranks, math.Log(float64(p.Ranks))), append(work, math.Log(computing(p)))
	}
	_, power := stat.LinearRegression(ranks, work, nil, false)
	for _, t := range calls {
		for _, f := range t.Factors {
			if f.Dimensions > 0 && power < -0.5 {
				f.Power = 1/float64(f.Dimensions) - 1
			}
			if f.Dimensions > 0 {
				faces = append(faces, f)
			}
		}
	}
	return faces
}

func (m *Model) parallelRuns() []profile.Profile {
	return slices.DeleteFunc(slices.Clone(m.runs), func(p profile.Profile) bool { return p.Ranks == 1 })
}

// price returns what the machine's own parameters make of some calls.
func (m *Model) price(op collectives.Op, calls mix, layout tuning.Layout, work, crowding float64) costs {
	c := costs{work: work, crowding: crowding}
	form, ranks := formOf(op), float64(layout.Ranks)
	for _, b := range calls {
		line := m.network.line(layout, b.size)
		c.startUps += b.calls * form.startUps(ranks) * line.Alpha / 1e6
		if transfer := b.bytes * form.volume(ranks) * line.Beta / 1e6; b.size > float64(m.network.wire(layout).EagerLimit) {
			c.rendezvous += transfer
		} else {
			c.eager += transfer
		}
	}
	return c
}

// calibrate scales the machine's prices to what the runs paid.
func (m *Model) calibrate(c *Communication) {
	var seen []observation
	for _, p := range m.parallelRuns() {
		calls, seconds := usage(p, c.Name)
		seen = append(seen, observation{p.Setting(), m.price(c.op, calls, p.Layout, computing(p), crowdingOf(p)), seconds})
	}
	c.Scales, c.Error = fitScales(seen, m.Base, m.network.wire(m.largest.Layout).Basis == p2p.Fitted)
	size := c.sizes.total().size
	line := m.network.line(m.largest.Layout, size)
	if c.Hockney = (model.Hockney{Alpha: c.AlphaScale * line.Alpha, Beta: c.BetaScale * line.Beta}); size > float64(m.network.wire(m.largest.Layout).EagerLimit) {
		c.Beta *= c.RendezvousScale
	}
}

// communicating returns a communication's time, and what the tuning would save of it.
func (m *Model) communicating(c Communication, at profile.Setting, layout tuning.Layout, work, crowding float64) (seconds Estimate, saved float64) {
	if layout.Ranks == 1 {
		return Estimate{}, 0
	}
	calls, bytes := c.Calls.At(at), c.Bytes.At(at)
	with := func(calls, bytes float64) costs {
		return m.price(c.op, c.sizes.scaledTo(calls, bytes), layout, work, crowding)
	}
	likeliest := with(calls.Value, bytes.Value)
	seconds = Estimate{c.seconds(likeliest), c.seconds(with(calls.Low, bytes.Low)), c.seconds(with(calls.High, bytes.High))}
	// Another protocol may make fewer bytes the dearer.
	seconds.Low, seconds.High = min(seconds.Low, seconds.Value), max(seconds.High, seconds.Value)
	// An exchange of point-to-point messages is most like an alltoall.
	gain := m.machine.gain(cmp.Or(c.op, collectives.Alltoall), layout.Ranks, bytes.Value/max(calls.Value, 1))
	return seconds.widened(2 * min(c.Error, 1)), c.messages(likeliest) * (1 - 1/gain)
}
