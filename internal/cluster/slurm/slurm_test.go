package slurm

import (
	"strings"
	"testing"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/tuning"
)

func TestStepLayout(t *testing.T) {
	job := tuning.Layout{Ranks: 64, PPN: 32}
	for args, want := range map[string]tuning.Layout{
		"./app -n 3":                       job,
		"--mpi=pmix -n8 -N 2 ./app":        {Ranks: 8, PPN: 4},
		"-N 2 --ntasks-per-node=16 ./app":  {Ranks: 32, PPN: 16},
		"-p debug --ntasks 4 ./app -N 400": {Ranks: 4},
		"--exclusive ./app -n 128":         job,
		"-l -K -p test -J sh -vn6 ./app":   {Ranks: 6},
		"-pnormal -N 2-4 -n 8 ./app":       {Ranks: 8},
	} {
		words := strings.Fields(args)
		if got, program := (Srun{}).StepLayout(words, job), (Srun{}).Program(words); got != want || program[0] != "./app" {
			t.Errorf("%s: got %v and %v", args, got, program)
		}
	}
}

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
