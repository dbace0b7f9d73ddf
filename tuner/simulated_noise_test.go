package tuner

import "math"

// A noise multiplies a time by three draws: the launch's, the algorithm's within
// the launch, which stays the same over its sizes, and the trial's.
type noise struct {
	name                     string
	launch, algorithm, trial func(*simulated) float64
}

var (
	normalNoise = noise{"normal", fivePercent, fivePercent, fivePercent}
	noises      = []noise{
		normalNoise,
		{"heavy-tailed", stalls, stalls, stalls},
		{"two-humped", fivePercent, twoHumps, fivePercent},
		{"drifting", drift, fivePercent, fivePercent},
	}
)

func fivePercent(m *simulated) float64 { return math.Exp(0.05 * m.random.NormFloat64()) }

// stalls slow one draw in ten, by Pareto's law: one stall in ten takes over 2.5 times as long.
func stalls(m *simulated) float64 {
	if m.random.IntN(10) > 0 {
		return fivePercent(m)
	}
	return fivePercent(m) * math.Pow(1-m.random.Float64(), -1/2.5)
}

// twoHumps doubles half of the draws.
func twoHumps(m *simulated) float64 { return fivePercent(m) * float64(1+m.random.IntN(2)) }

// drift swings by a third every 20 seconds, on a machine that loses 1% a second for a minute.
func drift(m *simulated) float64 {
	seconds := m.spent.Seconds()
	return fivePercent(m) * math.Exp(0.3*math.Sin(2*math.Pi*seconds/20)+0.01*math.Mod(seconds, 60))
}
