package plot

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"

	"switchpoint/internal/sys/units"
)

// An Axis is a label and the kind of its values.
type Axis struct {
	Label string
	Scale Scale
}

// A Scale says how values are spread and written.
type Scale int

// The scales. All but Dates, which are Unix times, are logarithmic.
const (
	Bytes Scale = iota
	Micros
	Ratios
	Dates
)

// mostTicks have room for their labels.
const mostTicks = 6

func (a Axis) fit(axis *plot.Axis, values []float64) {
	axis.Min, axis.Max = slices.Min(values), slices.Max(values)
	axis.Padding, axis.Tick.Length = 0, 3
	axis.Tick.Label.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: fontSize}
	if a.Scale == Dates {
		margin := max((axis.Max-axis.Min)/25, time.Minute.Seconds())
		axis.Min, axis.Max = axis.Min-margin, axis.Max+margin
		axis.Tick.Marker = dateTicks(axis.Min, axis.Max)
		return
	}
	if a.Scale == Ratios {
		axis.Min, axis.Max = min(axis.Min, 0.95), max(axis.Max, 1.05)
	}
	margin := max(math.Pow(axis.Max/axis.Min, 0.03), 1.01)
	if a.Scale != Ratios && axis.Max < 4*axis.Min {
		margin = 2
	}
	axis.Min, axis.Max, axis.Scale = axis.Min/margin, axis.Max*margin, plot.LogScale{}
	axis.Tick.Marker = a.Scale.ticks(axis.Min, axis.Max)
}

// ticks returns the finest round values of which few enough lie in a range.
func (s Scale) ticks(low, high float64) (ticks plot.ConstantTicks) {
	type ladder struct {
		base   float64
		starts []float64
	}
	ladders := map[Scale][]ladder{
		Bytes:  {{2, nil}, {4, nil}, {16, nil}, {32, nil}, {1024, nil}},
		Micros: {{10, []float64{2, 5}}, {10, nil}, {100, nil}, {1000, nil}},
		Ratios: {
			{10, []float64{1.05, 1.1, 1.15, 1.2, 1.3, 1.4, 1.5, 2, 3, 5, 7, 8, 9, 9.5}}, {10, []float64{1.1, 1.2, 1.5, 2, 3, 5, 7, 8, 9}},
			{10, []float64{1.2, 1.5, 2, 3, 5, 7}}, {2, nil}, {10, []float64{3}}, {10, nil}, {100, nil},
		},
	}[s]
	for _, l := range ladders {
		ticks = nil
		for power := math.Floor(math.Log(low) / math.Log(l.base)); math.Pow(l.base, power) <= high; power++ {
			for _, start := range append([]float64{1}, l.starts...) {
				if value := start * math.Pow(l.base, power); low <= value && value <= high && (s != Bytes || value >= 1) {
					ticks = append(ticks, plot.Tick{Value: value, Label: s.label(value)})
				}
			}
		}
		if len(ticks) <= mostTicks {
			break
		}
	}
	return ticks
}

func (s Scale) label(value float64) string {
	switch s {
	case Bytes:
		return units.Bytes(int(value))
	case Micros:
		return strings.Replace(units.Micros(value), "us", "µs", 1)
	}
	return fmt.Sprintf("%.3g×", value)
}

// dateTicks returns the starts of the finest minutes, hours, days or months of which few enough lie in a range.
func dateTicks(low, high float64) (ticks plot.ConstantTicks) {
	const most, hour, day = 4, 60, 24 * 60
	first, last := time.Unix(int64(low), 0).UTC(), time.Unix(int64(high), 0).UTC()
	steps := func(layout string, at func(i int) time.Time) bool {
		ticks = nil
		for i := 1; !at(i).After(last) && len(ticks) <= most; i++ {
			ticks = append(ticks, plot.Tick{Value: float64(at(i).Unix()), Label: at(i).Format(layout)})
		}
		return len(ticks) <= most
	}
	for _, minutes := range []time.Duration{1, 2, 5, 10, 15, 30, hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 4 * day, 7 * day, 14 * day} {
		layout, step := "2 Jan 15:04", minutes*time.Minute
		if minutes >= day {
			layout = "2 Jan 2006"
		}
		if steps(layout, func(i int) time.Time { return first.Truncate(step).Add(time.Duration(i) * step) }) {
			return ticks
		}
	}
	for months := 1; ; months += min(months, 3) {
		start := int(first.Month()-1) / months * months
		if steps("Jan 2006", func(i int) time.Time {
			return time.Date(first.Year(), time.Month(1+start+i*months), 1, 0, 0, 0, 0, time.UTC)
		}) {
			return ticks
		}
	}
}
