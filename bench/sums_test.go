package bench

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"switchpoint/internal/testbed"
)

func TestSumsAreCheckedExactlyAtAnyRankCount(t *testing.T) {
	env, program := testbed.Env(t), filepath.Join(t.TempDir(), "sums")
	testbed.Run(t, env, testbed.OpenMPI4(t).Mpicc, "-O2", "-Wall", "-Wextra", "-Werror", "-o", program,
		"testdata/sums.c", "src/sync.c", "src/timing.c", "src/trends.c", "src/variants.c", "src/workloads.c", "-lm")
	var want string
	for _, op := range []string{"allreduce", "reduce_scatter"} {
		for _, line := range []string{"forwards right", "backwards right", "scattered right", "dropped wrong", "doubled wrong", "shifted wrong"} {
			want += op + " " + line + "\n"
		}
	}
	for _, ranks := range []int{3, 4096, 4099, 8192, 131_072, 2_500_001} {
		if diff := cmp.Diff(want, testbed.Run(t, env, program, strconv.Itoa(ranks))); diff != "" {
			t.Errorf("%d ranks:\n%s", ranks, diff)
		}
	}
}
