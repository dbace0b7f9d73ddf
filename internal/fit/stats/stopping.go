package stats

import "math"

const (
	// FewestPairs of runs make a comparison.
	FewestPairs = 4
	// pairsToStop keeps a lucky start, with no slow launch yet, from ending one.
	pairsToStop = 16
	// Stopping when the spread looks small favours the moments when it looks too
	// small. Halving the tails more than makes up for that.
	stoppedTail = 0.0125
)

// StoppedGain is Gain for runs that went on until IsTight.
func (e Estimate) StoppedGain() Gain { return e.gainWithin(stoppedTail) }

// IsTight reports whether StoppedGain's interval reaches no further than a
// fraction to either side. It never looks at where the interval lies, so
// stopping on it favours no answer.
func (e Estimate) IsTight(pairs int, precision float64) bool {
	if pairs < pairsToStop || !e.Known() {
		return false
	}
	gain := e.StoppedGain()
	return math.Log(gain.High/gain.Ratio) <= math.Log1p(precision)
}
