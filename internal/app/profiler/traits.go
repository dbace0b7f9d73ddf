package profiler

// traits are the bits of src/handles.h.
type traits uint

const (
	allreduceLeadingGap traits = 1 << (4 + iota)
	argumentsDiffer
	unevenCounts
	_
	noncommutative
)

func (t traits) names(first int, names ...string) []string {
	set := []string{}
	for i, name := range names {
		if t&(1<<(first+i)) != 0 {
			set = append(set, name)
		}
	}
	return set
}

func (t traits) datatypes() []string {
	return t.names(0, "predefined", "derived, contiguous", "derived, with gaps", "derived, with a gap at the start")
}

func (t traits) ops() []string {
	return t.names(7, "user-defined, commutative", "user-defined, not commutative",
		"MPI_SUM", "MPI_MAX", "MPI_MIN", "MPI_PROD", "MPI_LAND", "MPI_BAND", "MPI_LOR", "MPI_BOR", "MPI_LXOR", "MPI_BXOR", "MPI_MAXLOC", "MPI_MINLOC")
}

// beyondFast lists what a run did that the fast level assumes programs do not.
func (t traits) beyondFast(ranksDisagree bool) []string {
	found := []string{}
	for _, c := range []struct {
		seen bool
		what string
	}{
		{t&noncommutative != 0, "a reduction with an op that does not commute"},
		{ranksDisagree, "a collective whose ranks give different counts or datatypes"},
		{t&argumentsDiffer != 0, "a collective whose send and receive arguments differ, perhaps where they are ignored"},
		{t&unevenCounts != 0, "a reduce_scatter with uneven counts"},
		{t&allreduceLeadingGap != 0, "an allreduce of a datatype that starts with a gap"},
	} {
		if c.seen {
			found = append(found, c.what)
		}
	}
	return found
}
