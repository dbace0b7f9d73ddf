// Package madeup dresses results that no sweep found as if one had.
package madeup

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/tuning"
)

// Reach is the one that a tuning may have for the evidence to hold, besides none.
const Reach = 2

// Merges returns the evidence without which files merged from some results are not published.
func Merges(results []tuning.Result, vet choose.Vet) (merges []tuning.Merge) {
	for _, region := range slices.Concat(choose.Regions(results, 0), choose.Regions(results, Reach)) {
		for _, safety := range collectives.Levels() {
			merges = append(merges, tuning.Merge{Safety: safety, Digest: digest.Of(region.Merge(safety, vet))})
		}
	}
	return merges
}

// Verified returns results with that evidence.
func Verified(results []tuning.Result, vet choose.Vet) []tuning.Result {
	results = slices.Clone(results)
	results[0].Merges = Merges(results, vet)
	return results
}
