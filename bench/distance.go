package bench

import (
	"cmp"
	"math"
	"slices"

	"switchpoint/protocols"
)

const (
	// usualNearLimit is in nanoseconds. A round trip takes up to 140 through a nearby
	// cache, from 220 across a Xeon's mesh, and over 350 between chiplets or sockets.
	usualNearLimit = 180
	// clearGap is the ratio of two round trips that are surely not of one distance.
	clearGap = 1.5
	// One round trip in strayEvery may lie anywhere, as when a rank was moved or interrupted.
	strayEvery = 20
)

// Distance returns the core distance during the trial, and false if it changed.
func (s Sample) Distance() (protocols.Distance, bool) {
	before, after := s.distanceOf(s.TripBefore), s.distanceOf(s.TripAfter)
	return before, before == after
}

func (s Sample) distanceOf(trip float64) protocols.Distance {
	switch {
	case trip == 0:
		return protocols.Unknown
	case trip < cmp.Or(s.NearLimit, usualNearLimit):
		return protocols.Near
	}
	return protocols.Far
}

// CalibrateNearLimit returns a NearLimit for the machine that some samples come from,
// or 0 if they have too few round trips to tell.
//
// Between two clusters of round trips it is their geometric middle. From a single
// cluster it keeps well away, so that noise does not split one distance in two.
// Only whether that cluster is called near or far rests on what is usual.
func CalibrateNearLimit(samples []Sample) float64 {
	var trips []float64
	for _, sample := range samples {
		trips = append(trips, sample.TripBefore, sample.TripAfter)
	}
	trips = slices.DeleteFunc(trips, func(trip float64) bool { return trip <= 0 })
	slices.Sort(trips)
	strays := 1 + len(trips)/strayEvery
	if len(trips) <= 3*strays {
		return 0
	}
	trips = trips[strays : len(trips)-strays]

	low, high := widestGap(trips, strays)
	if high >= clearGap*low {
		return math.Round(math.Sqrt(low * high))
	}
	if trips[len(trips)/2] < usualNearLimit {
		return math.Round(max(usualNearLimit, trips[len(trips)-1]*clearGap))
	}
	return math.Round(min(usualNearLimit, trips[0]/clearGap))
}

// widestGap returns the ends of the widest ratio among sorted values that are a number of places apart.
func widestGap(sorted []float64, apart int) (low, high float64) {
	low, high = sorted[0], sorted[0]
	for i := apart; i < len(sorted); i++ {
		if sorted[i]/sorted[i-apart] > high/low {
			low, high = sorted[i-apart], sorted[i]
		}
	}
	return low, high
}
