package slurm

import (
	"testing"
	"time"

	"switchpoint/internal/cluster"
)

func TestTimeLimits(t *testing.T) {
	for text, want := range map[string]time.Duration{"infinite": 0, "5:00": 5 * time.Minute, "1:00:30": 3630 * time.Second, "2-12:00:00": 60 * time.Hour} {
		if got := parseTime(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestOnlyLastingReasonsAreHopeless(t *testing.T) {
	for reason, want := range map[string]bool{
		"PartitionNodeLimit": true, "QOSMaxWallDurationPerJobLimit": true, "AssocMaxNodePerJobLimit": true, "InvalidAccount": true,
		"Resources": false, "PartitionDown": false, "QOSMaxJobsPerUserLimit": false, "AssocGrpNodeLimit": false, "ReqNodeNotAvail, Reserved for maintenance": false,
	} {
		if (stageOf("PENDING", reason) == cluster.Hopeless) != want {
			t.Error(reason)
		}
	}
}
