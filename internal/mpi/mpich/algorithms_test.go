package mpich

import (
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
)

func TestAnAlgorithmThatAbortsUnderThreadsIsNotStrict(t *testing.T) {
	scattered := collectives.Candidate{Algorithm: "scattered"}
	for family, want := range map[string]collectives.Safety{"mpich": collectives.Reproducible, "mvapich": collectives.Fast} {
		library := New(mpi.Description{Identity: mpi.Identity{Family: family}})
		if offer, runs := library.Vet(collectives.Alltoall, scattered, 4); !runs || offer.Safety != want {
			t.Errorf("in the files of %s it is %s", family, offer.Safety)
		}
		// The chooser sets no algorithm of the library under threads.
		if offer, _ := library.VetCall(collectives.Alltoall, scattered, 4); offer.Safety != collectives.Reproducible {
			t.Errorf("for the chooser on %s it is %s", family, offer.Safety)
		}
	}
}
