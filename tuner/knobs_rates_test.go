package tuner

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"switchpoint/collectives"
)

// A haystack is a library of 200 knobs with one to four values each, half of them ordered. Five matter: a
// switch, one value of three, an ordered one with its peak inside, and two that gain only together.
type haystack struct {
	knobs   []Knob
	needles []string
	// gains are the logarithms of the four effects, each a speed-up of 10% to 25%.
	gains []float64
}

func newHaystack(seed uint64) (h haystack) {
	random := rand.New(rand.NewPCG(seed, 2))
	for k := range 200 {
		h.knobs = append(h.knobs, knob(fmt.Sprint("k", k), []string{"1", "2", "3", "4"}[:1+k%4]...))
		h.knobs[k].Ordered = k%8 >= 4
	}
	h.needles = []string{"k0", "k2", "k7", "k6", "k8"}
	random.Shuffle(len(h.knobs), func(i, j int) { h.knobs[i], h.knobs[j] = h.knobs[j], h.knobs[i] })
	for range 4 {
		h.gains = append(h.gains, math.Log(1.1+0.15*random.Float64()))
	}
	return h
}

func (h haystack) gain(settings Settings) (sum float64) {
	var values []int
	for _, name := range h.needles {
		value, _ := strconv.Atoi(call{knobs: settings}.value(name))
		values = append(values, value)
	}
	for i, share := range []float64{
		float64(values[0]), []float64{0, 0, 1, 0}[values[1]], []float64{0, 0.3, 0.7, 1, 0.6}[values[2]], []float64{0, 0, 1, 1}[values[3]] * float64(values[4]),
	} {
		sum += share * h.gains[i]
	}
	return sum
}

// A tally sums up what some searches came to.
type tally struct {
	share                     float64
	sweeps, useless, launches int
}

func (t *tally) add(h haystack, settings Settings, launches int) {
	t.sweeps, t.launches = t.sweeps+1, max(t.launches, launches)
	t.share += h.gain(settings) / (h.gains[0] + h.gains[1] + h.gains[2] + h.gains[3])
	if slices.ContainsFunc(settings, func(s Setting) bool { return h.gain(settings.Without(s)) == h.gain(settings) }) {
		t.useless++
	}
}

func (t tally) String() string {
	return fmt.Sprintf("%.1f%% of the best gain in up to %d launches, and a useless knob in %d of %d sweeps", 100*t.share/float64(t.sweeps), t.launches, t.useless, t.sweeps)
}

// quickestOf launches some settings once each, as a search without a model does, and takes the quickest.
func quickestOf(t *testing.T, m *simulated, plan Plan, nth func(n int) Settings) (best Settings) {
	targets, err := planLayouts(t.Context(), newRunner(m, plan.Seed, nil), plan, m)
	if err != nil {
		t.Fatal(err)
	}
	least, trials := math.Inf(1), targets[0].sampleTrials(targets[0].screeningSizes())
	for n := range mostKnobLaunches {
		settings := nth(n)
		launch, _ := targets[0].attempt(t.Context(), Request{Choices: settings.Choices(), Trials: trials}, time.Hour)
		if mean := geometricMean(launch.Samples); mean < least {
			best, least = settings, mean
		}
	}
	return best
}

func (h haystack) pointAt(digit func(base int) int) (settings Settings) {
	for _, k := range h.knobs {
		if value := digit(len(k.Values) + 1); value > 0 {
			settings = append(settings, k.At(k.Values[value-1]))
		}
	}
	return settings
}

// Half of the sweeps have a rule to gain as well, which a useless knob must not ride on.
func TestRateOfFindingFiveKnobsAmongTwoHundred(t *testing.T) {
	t.Parallel()
	var ours, grid, random tally
	for sweep := range uint64(max(*tries/5, 4)) {
		seed := 1000 + sweep // the search's constants were chosen on lower seeds
		h, m, plan := newHaystack(seed), newSimulated(seed), simulatedPlan(seed)
		var knobs Settings
		gain := 0.0
		m.slowdown = func(c call) float64 {
			if len(c.knobs) != len(knobs) || len(knobs) > 0 && &c.knobs[0] != &knobs[0] {
				knobs, gain = c.knobs, h.gain(c.knobs) // once a launch
			}
			return math.Exp(-gain) * faster("a", []float64{1, 0.6}[seed%2])(c)
		}
		plan.Knobs, plan.MaxEager, plan.Budget = h.knobs, simulatedLimit, 6*time.Minute
		published := m.sweep(t, plan)[0].Level(collectives.Strict).Settings()
		ours.add(h, published, len(slices.DeleteFunc(m.requests, func(r Request) bool { return r.Phase != ReadBack && r.Phase != Screen && r.Phase != Limits })))
		// The grid counts through all combinations in turn, as open-mpi/otpo does.
		grid.add(h, quickestOf(t, m, plan, func(n int) Settings {
			return h.pointAt(func(base int) (digit int) { digit, n = n%base, n/base; return digit })
		}), mostKnobLaunches)
		random.add(h, quickestOf(t, m, plan, func(int) Settings { return h.pointAt(m.random.IntN) }), mostKnobLaunches)
	}
	t.Logf("simulated, 200 knobs of which 5 matter: the sweep got %s (targets: 95%%, 150, 2%%)", ours)
	t.Logf("simulated, the same: a grid got %s", grid)
	t.Logf("simulated, the same: random search got %s", random)
	least, mostUseless := 0.8, 1 // a few sweeps tell a rate only roughly
	if IsBenchmark() {
		least, mostUseless = max(0.95, random.share/float64(random.sweeps)), ours.sweeps/50
	}
	if ours.share < least*float64(ours.sweeps) || ours.launches > 150 || ours.useless > mostUseless || ours.share <= grid.share {
		t.Fail()
	}
}

func TestRateOfFalseAlarmsAmongKnobs(t *testing.T) {
	underEachNoise(t, func(t *testing.T, kind string, machine func(uint64) *simulated) {
		sweeps := max(*tries/4, 3)
		alarms := count(sweeps, func(seed uint64) bool {
			plan := simulatedPlan(seed)
			plan.Knobs = newHaystack(seed).knobs[:20]
			return changesAnything(machine(seed).sweep(t, plan)[0])
		})
		t.Logf("simulated, %s noise, 20 knobs that do nothing: %d of %d sweeps changed something (target: at most 2%%)", kind, alarms, sweeps)
		if 50*alarms > sweeps {
			t.Fail()
		}
	})
}
