package openmpi

import (
	"fmt"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

// No build with hcoll is at hand, so its message stands in for it.
func TestHcollIsNamedAndCanBeTurnedOff(t *testing.T) {
	library := New(mpi.Description{Parameters: []tuning.Variable{{Name: "coll_tuned_priority", Value: "30"}}})
	reason, offers := library.Obstacle(collectives.Bcast, false, "selecting   tuned, priority  30, Enabled\nselecting  hcoll, priority  90, Enabled\n")
	rule := collectives.Rule{Op: collectives.Bcast, Candidate: offers[0].Candidate}
	variables := library.Deploy(nil, []tuning.Block{{Ranks: 2, Rules: collectives.Rules{rule}}}).Variables()
	if !strings.HasPrefix(reason, "hcoll runs") || fmt.Sprint(variables) != "[OMPI_MCA_coll_hcoll_enable=0]" || len(library.Touched(rule)) != len(collectives.All()) {
		t.Error(reason, variables)
	}
}
