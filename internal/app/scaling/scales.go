package scaling

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning/profile"
)

// Scales are what the runs say of the machine's prices, and of waiting.
type Scales struct {
	AlphaScale float64 `json:"alpha_scale"`
	BetaScale  float64 `json:"beta_scale"`
	// RendezvousScale is a further one for bytes above the eager limit, which two ranks may send in turn.
	RendezvousScale float64 `json:"rendezvous_scale"`
	// Waiting is the share of the computation's time that ranks spend here for slower ones.
	Waiting float64 `json:"waiting"`
	// CoreWaiting is the same for the computation of the other ranks on their core.
	CoreWaiting float64 `json:"core_waiting"`
}

// costs are the seconds of some calls by the machine's own prices, and of the computation between them.
type costs struct {
	startUps, eager, rendezvous, work float64
	// crowding is the ranks for each processor. A message is taken up when its rank's turn comes.
	crowding float64
}

func (s Scales) messages(c costs) float64 {
	return s.AlphaScale*c.startUps*c.crowding + s.BetaScale*(c.eager+s.RendezvousScale*c.rendezvous)
}

func (s Scales) seconds(c costs) float64 {
	return s.messages(c) + c.work*(s.Waiting+s.CoreWaiting*(c.crowding-1))
}

// An observation is what a run's calls should have cost, and what they did.
type observation struct {
	at      profile.Setting
	costs   costs
	seconds float64
}

// fitScales returns the likeliest, and their relative error. A few runs could fit any of
// the five by chance, so each is held near what it usually is until the runs insist.
func fitScales(seen []observation, largest profile.Setting, isSwept bool) (Scales, float64) {
	// The error to expect of the largest run doubles with each halving, since small runs are least like large ones.
	const expected, freedom, leastSeconds = 0.03, 4, 1e-9
	usual, doubts := []float64{0, 0, 0, math.Log(0.01), math.Log(0.05)}, []float64{1, 0.3, 0.5, 2, 1.5}
	// Without a sweep the prices may be anything, but large messages say nothing of alpha, nor small ones of beta.
	const anything, telling = 4, 0.1
	for _, o := range seen {
		transfer := o.costs.eager + o.costs.rendezvous
		if !isSwept && o.costs.startUps > telling*transfer {
			doubts[0] = anything
		}
		if !isSwept && transfer > telling*o.costs.startUps {
			doubts[1] = anything
		}
	}
	of := func(x []float64) Scales {
		return Scales{math.Exp(x[0]), math.Exp(x[1]), math.Exp(x[2]), math.Exp(x[3]), math.Exp(x[4])}
	}
	seen = medians(seen)
	var weights []float64
	for _, o := range seen {
		weights = append(weights, math.Exp2(-doublings(o.at, largest)))
	}
	miss := func(s Scales, i int) float64 {
		return weights[i] * math.Log((s.seconds(seen[i].costs)+leastSeconds)/(seen[i].seconds+leastSeconds))
	}
	misfit := func(x []float64) (sum float64) {
		for j := range x {
			off := (x[j] - usual[j]) / doubts[j]
			sum += off * off
		}
		for i := range seen {
			sum += (freedom + 1) * math.Log1p(math.Pow(miss(of(x), i)/expected, 2)/freedom)
		}
		return sum
	}
	// Any one cost may be what explains the runs, so a search starts from each.
	best := slices.Clone(usual)
	for j := range usual {
		start := slices.Clone(usual)
		start[j] += 2 * doubts[j]
		if found, _ := optimize.Minimize(optimize.Problem{Func: misfit}, start, nil, &optimize.NelderMead{SimplexSize: 1}); found != nil && found.F < misfit(best) {
			best = found.X
		}
	}
	var misses []float64
	for i := range seen {
		misses = append(misses, math.Abs(miss(of(best), i)))
	}
	scales := of(best)
	if !slices.ContainsFunc(seen, func(o observation) bool { return o.costs.crowding > 1 }) {
		scales.CoreWaiting = 0
	}
	return scales, stat.Mean(misses, weights)
}

// medians keeps one observation of each setting, with the median of their times.
func medians(seen []observation) (middle []observation) {
	times := map[string][]float64{}
	for _, o := range seen {
		if times[o.at.String()] == nil {
			middle = append(middle, o)
		}
		times[o.at.String()] = append(times[o.at.String()], o.seconds)
	}
	for i, o := range middle {
		middle[i].seconds = stats.Median(times[o.at.String()])
	}
	return middle
}

// doublings returns how far apart two settings of the same parameters are.
func doublings(a, b profile.Setting) (distance float64) {
	for _, p := range a {
		distance = math.Hypot(distance, math.Log2(p.Value/b.Value(p.Name)))
	}
	return distance
}
