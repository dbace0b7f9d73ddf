package mpi

import (
	"strconv"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A Tunable library has runtime parameters beyond algorithms and eager limits.
type Tunable interface {
	// Knobs returns those worth trying, the likeliest to gain first. One that
	// the installed version lacks is left out when it cannot be read back.
	Knobs() []tuning.Knob
	// Knob returns the variable and the controls for a name as a site may write it.
	Knob(name string) tuning.Knob
}

// A Reason is a safety level, and why a kind of knob keeps its promise.
type Reason struct {
	Safety collectives.Safety
	Why    string
}

// The reasons that libraries share.
var (
	MovesBytes    = Reason{collectives.Reproducible, "It changes only how a message's bytes travel."}
	Buffers       = Reason{collectives.Reproducible, "It changes only how much is buffered on the way."}
	Waits         = Reason{collectives.Reproducible, "It changes only how a rank waits."}
	RoutesData    = Reason{collectives.Reproducible, "It changes which ranks pass data on, and combines none."}
	ReordersSums  = Reason{collectives.Strict, "It may change the order in which values are added."}
	StartsAThread = Reason{collectives.Fast, "It runs the library's threaded code, which is far less tested."}
)

// A Row describes a knob in a library's table.
type Row struct {
	// Name is the library's own, without its prefix.
	Name   string
	Reason Reason
	// Numbers ascend. A row has those or Words.
	Numbers []int
	Words   []string
	// The rest are as in tuning.Knob.
	Transport protocols.Transport
	Op        collectives.Op
	MinRanks  int
	Memory    int
	Price     string
	NearOnly  bool
	Clash     string
	Untested  bool
}

// Knobs returns those of a table, with the variables and controls that a library gives their names.
func Knobs(named func(string) tuning.Knob, rows []Row) (knobs []tuning.Knob) {
	for _, row := range rows {
		k := named(row.Name)
		k.Values, k.Ordered = row.Words, row.Words == nil
		for _, number := range row.Numbers {
			k.Values = append(k.Values, strconv.Itoa(number))
		}
		k.Transport, k.Op, k.MinRanks = row.Transport, row.Op, row.MinRanks
		k.Safety, k.Reason, k.Thread = row.Reason.Safety, row.Reason.Why, row.Reason == StartsAThread
		k.Memory, k.Price, k.NearOnly, k.Untested = row.Memory, row.Price, row.NearOnly, row.Untested
		if row.Clash != "" {
			k.Clash = named(row.Clash).Name
		}
		knobs = append(knobs, k)
	}
	return knobs
}
