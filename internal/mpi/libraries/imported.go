package libraries

import (
	"cmp"
	"fmt"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/openmpi"
)

// Resembling describes the library behind imported measurements. It is taken
// for Open MPI only if every algorithm has one of Open MPI's names.
func Resembling(algorithms []mpi.Algorithm) mpi.Description {
	reference, named := openmpi.Reference().Describe(), false
	for _, imported := range algorithms {
		candidate := collectives.ParseCandidate(imported.Name)
		if candidate.IsDefault() {
			continue
		}
		named = slices.ContainsFunc(reference.Algorithms, func(a mpi.Algorithm) bool { return a.Op == imported.Op && a.Name == candidate.Algorithm })
		if !named {
			break
		}
	}
	if !named {
		return mpi.Description{Identity: mpi.Identity{ID: "imported"}}
	}
	return reference
}

// VetImported vets the candidates of a library from Resembling. Nothing is known
// to be safe about another library's.
func VetImported(library string) func(collectives.Op, collectives.Candidate, int) (collectives.Offer, bool) {
	if reference := openmpi.Reference(); library == reference.Describe().ID {
		return reference.Vet
	}
	return func(_ collectives.Op, candidate collectives.Candidate, _ int) (collectives.Offer, bool) {
		return collectives.Offer{Candidate: candidate, Safety: collectives.Fast}, true
	}
}

// NumberedAlgorithm names an algorithm by its number in imported files, which is Open MPI's.
func NumberedAlgorithm(op collectives.Op, id int) string {
	if id == 0 {
		return collectives.Candidate{}.Name()
	}
	return cmp.Or(openmpi.Reference().AlgorithmName(op, id), fmt.Sprintf("algorithm_%d", id))
}

// ForRules returns the library to check a rules file for when none is installed.
func ForRules() Library { return openmpi.Reference() }
