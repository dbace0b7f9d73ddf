package profile

import (
	"cmp"
	"slices"
	"strings"

	"switchpoint/collectives"
)

// An Amount is some calls together.
type Amount struct {
	Count   int64   `json:"count"`
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"`
}

// Add adds more calls.
func (a *Amount) Add(more Amount) {
	a.Count, a.Bytes, a.Seconds = a.Count+more.Count, a.Bytes+more.Bytes, a.Seconds+more.Seconds
}

// A Call is all calls of one MPI function.
type Call struct {
	Amount
	Communicators []Communicator `json:"communicators"`
}

// A Communicator is the calls on communicators of one size, which is 0 for
// functions that take none. Each bucket of its histograms reaches to twice its start.
type Communicator struct {
	Ranks int `json:"ranks"`
	// Stride is how far apart in the world the first two ranks of one of them are, if that is known.
	Stride int `json:"stride,omitempty"`
	Amount
	Sizes []SizeBucket `json:"sizes"`
	Times []TimeBucket `json:"times"`
}

// A SizeBucket is the calls of like size.
type SizeBucket struct {
	FromBytes int64 `json:"from_bytes"`
	Amount
}

// A TimeBucket is the calls that took about as long.
type TimeBucket struct {
	FromNanoseconds int64 `json:"from_ns"`
	Count           int64 `json:"count"`
}

// AddSize counts calls in the histogram of sizes, and in the totals.
func (c *Call) AddSize(ranks int, from int64, amount Amount) {
	on := c.on(ranks)
	c.Add(amount)
	on.Add(amount)
	entry(&on.Sizes, SizeBucket{FromBytes: from}, func(b SizeBucket) int64 { return b.FromBytes }).Add(amount)
}

// AddTime counts calls in the histogram of times.
func (c *Call) AddTime(ranks int, from, count int64) {
	entry(&c.on(ranks).Times, TimeBucket{FromNanoseconds: from}, func(b TimeBucket) int64 { return b.FromNanoseconds }).Count += count
}

// SetStride records how the communicators of one size lie.
func (c *Call) SetStride(ranks, stride int) { c.on(ranks).Stride = max(stride, -stride) }

func (c *Call) on(ranks int) *Communicator {
	return entry(&c.Communicators, Communicator{Ranks: ranks}, func(on Communicator) int64 { return int64(on.Ranks) })
}

// entry returns a sorted list's item with the key of blank, which is added if need be.
func entry[T any](list *[]T, blank T, key func(T) int64) *T {
	i, found := slices.BinarySearchFunc(*list, blank, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
	if !found {
		*list = slices.Insert(*list, i, blank)
	}
	return &(*list)[i]
}

// A Kind is a pattern of communication.
type Kind = collectives.Pattern

// PointToPoint is the kind of all functions but the collectives.
const PointToPoint Kind = "point-to-point"

// PatternOf returns a function's kind, and the collective that it is most like,
// which is "" for point-to-point.
func PatternOf(function string) (kind Kind, like collectives.Op) {
	name := strings.TrimPrefix(strings.ToLower(function), "mpi_")
	begins := func(prefix string) bool { return strings.HasPrefix(strings.TrimPrefix(name, "i"), prefix) }
	if strings.Contains(name, "scan") {
		like = collectives.Allreduce
	} else if slices.ContainsFunc([]string{"win_fence", "comm_", "cart_", "file_"}, begins) {
		like = collectives.Barrier
	}
	// The last that fits is the longest.
	for _, op := range collectives.All() {
		if begins(string(op)) {
			like = op
		}
	}
	return cmp.Or(like.Describe().Pattern, PointToPoint), like
}

// Sends reports whether a point-to-point function's bytes leave the rank.
func Sends(function string) bool {
	name := strings.ToLower(function)
	return strings.Contains(name, "send") || strings.Contains(name, "start") || slices.Contains([]string{"mpi_put", "mpi_get", "mpi_accumulate"}, name)
}
