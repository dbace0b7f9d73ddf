package intel

import (
	"strings"
	"testing"

	"switchpoint/internal/cluster/schedulers"
)

func TestOnlyStatedCountsAreTrusted(t *testing.T) {
	job := strings.Fields("SLURM_JOB_ID=1 SLURM_NODELIST=n[1-2] SLURM_TASKS_PER_NODE=4(x2)")
	for _, test := range []struct {
		args    string
		env     []string
		isKnown bool
	}{
		{"-n 4 ./app", nil, true},
		{"./app", nil, false},
		{"-hosts a,b -n 4 ./app", nil, false},
		{"-hosts a,b -ppn 2 -n 4 ./app", nil, true},
		{"-n 8 ./app", job, true},
		{"-n 4 -ppn 2 ./app", job, false},
	} {
		if got := (Library{}).Forecast(strings.Fields(test.args), test.env, schedulers.For(test.env)); (got.Doubt == nil) != test.isKnown {
			t.Errorf("%+v: got %v, %v", test, got, got.Doubt)
		}
	}
}
