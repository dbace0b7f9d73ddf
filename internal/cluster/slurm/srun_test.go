package slurm

import (
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/cluster"
)

func TestPlacingKeepsToTheNodesThatSrunIsGiven(t *testing.T) {
	job := []cluster.Host{{Name: "n1"}, {Name: "n2"}, {Name: "n3"}, {Name: "n4"}}
	for _, args := range []string{"-w n[3-4] -n4 ./a -w", "--exclude=n1,n2 -n4 ./a -w"} {
		words := strings.Fields(args)
		placed := strings.Join(Srun{}.Place(words, nil, false, "file").Args, " ")
		if got := (Srun{}).Among(words, job); !slices.Equal(got, job[2:]) || strings.Contains(placed, "n[3-4]") || !strings.HasSuffix(placed, "-n4 --distribution=arbitrary ./a -w") {
			t.Errorf("%s runs on %v, as %s", args, got, placed)
		}
	}
}
