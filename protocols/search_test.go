package protocols

import (
	"testing"

	"switchpoint/internal/fit/model"
)

// The curves are Open MPI's between near cores of an AMD EPYC, whose far cores lose at 24 kB.
func TestUnseenFarCoresLeaveTheLimitsThatAreSafeThere(t *testing.T) {
	near := Crossing{Distance: Near, Eager: model.Hockney{Alpha: 0.218, Beta: 157e-6}, Rendezvous: model.Hockney{Alpha: 2.376, Beta: 70e-6}}
	search := Search{Transport: SharedMemory, DefaultLimit: 4096, MaxEager: 1 << 20, MaxBytes: 1 << 20, MaxLoss: 0.2, AssumeFar: true}
	if limits := search.Promising([]Crossing{near}); len(limits) == 0 || limits[len(limits)-1].EagerLimit > 24_000 {
		t.Errorf("%+v", limits)
	}
}
