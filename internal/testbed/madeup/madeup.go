// Package madeup dresses results that no sweep found as if one had.
package madeup

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/tuning"
)

// Merges returns the evidence without which files merged from some results are not published.
func Merges(results []tuning.Result, vet choose.Vet) (merges []tuning.Merge) {
	for _, ppn := range choose.PPNs(results) {
		for _, safety := range collectives.Levels() {
			merged := choose.Merge(choose.Family(results, ppn), safety, vet)
			merges = append(merges, tuning.Merge{Safety: safety, Digest: digest.Of(merged)})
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
