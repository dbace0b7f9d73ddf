package slurm

import (
	"testing"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/tuning"
)

func TestTimeLimits(t *testing.T) {
	for text, want := range map[string]time.Duration{"infinite": 0, "5:00": 5 * time.Minute, "1:00:30": 3630 * time.Second, "2-12:00:00": 60 * time.Hour} {
		if got := cluster.ParseTime(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestOnlyLastingReasonsAreHopeless(t *testing.T) {
	for want, reasons := range map[cluster.Stage][]string{
		cluster.Hopeless: {"PartitionTimeLimit", "QOSMaxWallDurationPerJobLimit", "AssocMaxNodePerJobLimit"},
		cluster.Blocked:  {"PartitionNodeLimit", "PartitionConfig", "InvalidAccount", "InvalidQOS"},
		cluster.Waiting:  {"Resources", "PartitionDown", "QOSMaxJobsPerUserLimit", "AssocGrpNodeLimit", "ReqNodeNotAvail, Reserved for maintenance"},
	} {
		for _, reason := range reasons {
			if stageOf("PENDING", reason) != want {
				t.Error(reason)
			}
		}
	}
}

func TestTheFullestNodeNeedNotComeFirst(t *testing.T) {
	job := New([]string{"SLURM_JOB_ID=1", "SLURM_NTASKS=10", "SLURM_TASKS_PER_NODE=2,4(x2)", "SLURM_JOB_NODELIST=n[1-3]"})
	want := tuning.Layout{Ranks: 10, PPN: 4}
	if a := job.Allocation(); a.Layout != want || a.Doubt != nil {
		t.Errorf("%+v", a)
	}
	if got := cluster.Complete(tuning.Layout{Ranks: 6}, job.Granted()); got.PPN != 4 {
		t.Error(got)
	}
}
