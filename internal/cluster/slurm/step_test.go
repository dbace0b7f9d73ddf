package slurm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"switchpoint/internal/tuning"
)

// jobOf returns the environment of a job of 64 tasks on two nodes, at a site with some configuration.
func jobOf(t *testing.T, configuration string) []string {
	path := filepath.Join(t.TempDir(), "slurm.conf")
	if err := os.WriteFile(path, []byte(configuration), 0o644); err != nil {
		t.Fatal(err)
	}
	const job = "SLURM_JOB_ID=1 SLURM_JOB_NUM_NODES=2 SLURM_NTASKS=64 SLURM_TASKS_PER_NODE=32(x2) SLURM_JOB_CPUS_PER_NODE=32(x2)"
	return append(strings.Fields(job), "SLURM_CONF="+path)
}

func TestSrunsArgumentsAreReadAsGetoptDoes(t *testing.T) {
	env := jobOf(t, "")
	for args, want := range map[string]tuning.Layout{
		"./app -n 3":                       {Ranks: 64, PPN: 32},
		"--mpi=pmix -n8 -N 2 ./app":        {Ranks: 8, PPN: 4},
		"-p debug --ntasks 4 ./app -N 400": {Ranks: 4, PPN: 2},
		"--exclusive ./app -n 128":         {Ranks: 64, PPN: 32},
		"-l -K -p test -J sh -vn6 ./app":   {Ranks: 6, PPN: 3},
		"-pnormal -N 2-4 -n 8 ./app":       {},
		"--ntasks-per-n=4 ./app":           {},
		"-n 1048577 ./app":                 {},
		"-n 4 ./app : -n 4 ./other":        {},
	} {
		words := strings.Fields(args)
		got, program := Srun{}.Forecast(words, env), Srun{}.Program(words)
		if got.Doubt != nil {
			got.Layout = tuning.Layout{}
		}
		if got.Layout != want || program[0] != "./app" {
			t.Errorf("%s: got %+v and %v", args, got, program)
		}
	}
}

func TestASiteThatMayPackNodes(t *testing.T) {
	for configuration, isKnown := range map[string]bool{
		"SelectTypeParameters=CR_Core,CR_Pack_Nodes\n":                          false,
		"Include select.conf\n":                                                 false,
		"#SelectTypeParameters=CR_Pack_Nodes\nSelectTypeParameters = CR_Core\n": true,
	} {
		env := jobOf(t, configuration)
		if got := (Srun{}).Forecast(strings.Fields("-n 8 ./app"), env); (got.Doubt == nil) != isKnown {
			t.Errorf("%q: got %+v", configuration, got)
		}
		if got := (Srun{}).Forecast(strings.Fields("./app"), env); got.Doubt != nil {
			t.Errorf("%q: the whole job: %v", configuration, got.Doubt)
		}
	}
}

func TestAnUnevenStepHasNoLayout(t *testing.T) {
	for perNode, isKnown := range map[string]bool{"2,1(x2)": false, "1,3": true, "2(x2)": true} {
		task := New([]string{"SLURM_STEP_NUM_TASKS=4", "SLURM_STEP_TASKS_PER_NODE=" + perNode}).Task()
		if (task.Doubt == nil) != isKnown || isKnown && task.Layout.Nodes() != 2 {
			t.Errorf("%s: got %v, %v", perNode, task.Layout, task.Doubt)
		}
	}
}
