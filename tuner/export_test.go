package tuner

import "switchpoint/collectives"

// Large returns the sweep of a simulated cluster on which bcast's algorithm a gains.
// Under merged files it takes a share of the default's time.
func Large(seed uint64, mergedShare float64, layouts ...Layout) Sweep {
	m, plan := large(seed, layouts[0])
	plan.Layouts, plan.Budget = layouts, plan.Budget*2
	m.slowdown = func(c call) float64 {
		if c.merged && c.op == collectives.Bcast {
			return faster("a", mergedShare)(c)
		}
		return faster("a", 0.5)(c)
	}
	return Sweep{Plan: plan, Machine: m, Library: m, Vet: m.Vet}
}

// SlowOn makes an algorithm take twice as long as the default on one layout of a simulated sweep.
func SlowOn(s Sweep, layout Layout, algorithm string) {
	m := s.Machine.(*simulated)
	elsewhere := m.slowdown
	m.slowdown = func(c call) float64 {
		if c.layout == layout && c.algorithm == algorithm {
			return 2
		}
		return elsewhere(c)
	}
}

// IsBenchmark reports whether rates are to be measured at their full size.
func IsBenchmark() bool { return *tries >= 100 }

// SlowEager makes the calls that only a raised eager limit sends eagerly take twice as long on a simulated sweep.
func SlowEager(s Sweep) {
	m := s.Machine.(*simulated)
	before := m.slowdown
	m.slowdown = func(c call) float64 {
		if c.bytes > simulatedLimit && c.bytes < c.eagerLimit {
			return 2 * before(c)
		}
		return before(c)
	}
}

// HideEagerGain makes a raised eager limit gain on a simulated sweep. On fewer than some nodes the
// gain does not show while limits are looked for, as bad luck would have it.
func HideEagerGain(s Sweep, nodes int) {
	s.Machine.(*simulated).slowdown = func(c call) float64 {
		if c.isEager() || c.layout.Nodes() < nodes && (c.phase == Screen || c.phase == Limits) {
			return 1
		}
		return 1.2
	}
}
