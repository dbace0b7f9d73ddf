package place

import (
	"math"
	"slices"
)

// shareLinks predicts the time of transfers that are in rank order and share their links.
// In turn, a rank has one under way at a time.
func shareLinks(transfers []transfer, links int, inTurn bool) (micros float64) {
	// Among many, steps are no finer than a share of the time so far, so that there are few.
	const many, resolution = 200, 0.005
	left := make([]float64, len(transfers))
	follows := func(i int) bool {
		return inTurn && 0 < i && i < len(transfers) && transfers[i].Src == transfers[i-1].Src
	}
	var active []int
	for i, x := range transfers {
		if left[i] = x.micros; !follows(i) {
			active = append(active, i)
		}
	}
	for len(active) > 0 {
		step, rates := math.Inf(1), fairRates(transfers, active, links)
		for k, i := range active {
			step = min(step, left[i]/rates[k])
		}
		if len(active) > many {
			step = max(step, resolution*micros)
		}
		micros += step
		var next []int
		for k, i := range active {
			if left[i] -= step * rates[k]; left[i] > 1e-9*transfers[i].micros {
				next = append(next, i)
			} else if follows(i + 1) {
				next = append(next, i+1)
			}
		}
		active = next
	}
	return micros
}

// fairRates returns each active transfer's share of a link. Short routes get more, as
// under flow control by round trips. What one cannot use goes to others in later passes.
func fairRates(transfers []transfer, active []int, links int) []float64 {
	const passes = 4
	rates, free, claims := make([]float64, len(active)), slices.Repeat([]float64{1}, links), make([]float64, links)
	for range passes {
		clear(claims)
		var open []int
		for k, i := range active {
			if route := transfers[i].links; !slices.ContainsFunc(route, func(link int) bool { return free[link] < 0.01 }) {
				open = append(open, k)
				for _, link := range route {
					claims[link] += 1 / float64(len(route))
				}
			}
		}
		before := slices.Clone(free)
		for _, k := range open {
			route, more := transfers[active[k]].links, 1.0
			for _, link := range route {
				more = min(more, before[link]/claims[link]/float64(len(route)))
			}
			rates[k] += more
			for _, link := range route {
				free[link] -= more
			}
		}
	}
	return rates
}
