package model

// An Interval is a parameter's 95% confidence interval.
type Interval [2]float64

// widestRatio is how far below a parameter its interval may reach.
const widestRatio = 3

// Doubt returns why the data do not determine a parameter that has this interval, or
// "" if they do. Such a value still serves the predictions, but is not to be shown.
func (i *Interval) Doubt(value float64) string {
	switch {
	case i == nil:
		return "too few sizes were measured"
	case value < i[0] || value > i[1]:
		return "the measurements contradict the model"
	case i[0] <= value/widestRatio:
		return "the times can hardly tell it from 0"
	}
	return ""
}

func around(value, margin float64) *Interval {
	return &Interval{max(value-margin, 0), max(value+margin, 0)}
}

// margin returns how far the interval reaches above a value. Below, it may be cut off at 0.
func (i *Interval) margin(value float64) float64 { return i[1] - value }
