package simgrid

import (
	"fmt"
	"slices"
	"strings"

	"switchpoint/internal/tuning/profile"
)

// A Script writes a trace of some flows. Each goes as one message.
type Script struct{ actions []string }

func (s *Script) add(rank int, format string, args ...any) {
	s.actions = append(s.actions, fmt.Sprint(rank, " ")+fmt.Sprintf(format, args...)+"\n")
}

func (s *Script) compute(rank int, micros float64) {
	if micros > 0 {
		s.add(rank, "compute %g", micros*flops/1e6)
	}
}

// Exchange has some ranks, counted from first, post all their flows, compute, and wait.
func (s *Script) Exchange(first, ranks int, flows []profile.Flow, computeMicros float64) {
	for _, f := range flows {
		s.add(first+f.Dst, "irecv %d 0 %d 6", first+f.Src, f.Bytes)
	}
	for _, f := range flows {
		s.add(first+f.Src, "isend %d 0 %d 6", first+f.Dst, f.Bytes)
	}
	for rank := first; rank < first+ranks; rank++ {
		s.compute(rank, computeMicros)
		s.add(rank, "waitall")
	}
}

// Barrier has all ranks meet.
func (s *Script) Barrier(ranks int) {
	for rank := range ranks {
		s.add(rank, "barrier")
	}
}

// InTurn is Exchange with one send under way at a time, each over a share of the computation.
func (s *Script) InTurn(ranks int, flows []profile.Flow, computeMicros float64) {
	sends := make([]float64, ranks)
	for _, f := range flows {
		s.add(f.Dst, "irecv %d 0 %d 6", f.Src, f.Bytes)
		sends[f.Src]++
	}
	for _, f := range flows {
		s.add(f.Src, "isend %d 0 %d 6", f.Dst, f.Bytes)
		s.compute(f.Src, computeMicros/sends[f.Src])
		s.add(f.Src, "wait %d %d 0", f.Src, f.Dst)
	}
	for rank := range ranks {
		if sends[rank] == 0 {
			s.compute(rank, computeMicros)
		}
		s.add(rank, "waitall")
	}
}

// Trace ends the script.
func (s Script) Trace(ranks int) Trace {
	var start, end Script
	for rank := range ranks {
		start.add(rank, "init")
		end.add(rank, "finalize")
	}
	return Trace{Text: strings.Join(slices.Concat(start.actions, s.actions, end.actions), ""), Ranks: ranks}
}
