package place

import "math"

// shareLinks predicts the time of transfers that are in rank order, when each moves
// at an equal share of its busiest link. In turn, a rank has one under way at a time.
func shareLinks(transfers []transfer, links int, inTurn bool) (micros float64) {
	// Among many, steps are no finer than a share of the time so far, so that there are few.
	const many, resolution = 1000, 0.002
	left, users := make([]float64, len(transfers)), make([]int, links)
	var active []int
	start := func(i int) {
		left[i], active = transfers[i].micros, append(active, i)
		for _, link := range transfers[i].links {
			users[link]++
		}
	}
	follows := func(i int) bool {
		return inTurn && 0 < i && i < len(transfers) && transfers[i].Src == transfers[i-1].Src
	}
	for i := range transfers {
		if !follows(i) {
			start(i)
		}
	}
	for len(active) > 0 {
		step, slowdown := math.Inf(1), make([]float64, len(active))
		for k, i := range active {
			for _, link := range transfers[i].links {
				slowdown[k] = max(slowdown[k], float64(users[link]))
			}
			step = min(step, left[i]*slowdown[k])
		}
		if len(active) > many {
			step = max(step, resolution*micros)
		}
		micros += step
		moving := active
		active = nil
		for k, i := range moving {
			if left[i] -= step / slowdown[k]; left[i] > 1e-9*transfers[i].micros {
				active = append(active, i)
				continue
			}
			for _, link := range transfers[i].links {
				users[link]--
			}
			if follows(i + 1) {
				start(i + 1)
			}
		}
	}
	return micros
}
