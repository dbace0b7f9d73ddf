package e2e_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/testbed"
)

func TestAStepsTasksAreAllTunedOrNone(t *testing.T) {
	u, cluster := newClusterUser(t, testbed.OpenMPI4(t))
	u.env = append(u.env, "SWITCHPOINT_SAFETY=fast")
	u.publishForCluster("old", onNodesOf(2, switchingResult(4, "bruck")), switchingResult(4, "bruck"))
	rules := u.only(u.home, "published/batch/*/old/ranks4-ppn2/fast/rules.conf")
	u.env = append(u.env, "RULES="+rules, "STALLED="+u.write("stalled", "#!/bin/sh\nsleep 11\nexec "+program+` "$@"`))
	shipped := strings.Replace(u.shipped("configs/task-prolog"), "program="+program, "program=${program:-"+program+"}", 1)

	const step, tell = "srun -N2 -n4 --ntasks-per-node=2", ` sh -c 'echo "task $SWITCHPOINT_TUNING."'`
	check := func(fault, output, want, why string) {
		lines := strings.Split(strings.TrimSpace(output), "\n")
		notes := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "task "+want+"." })
		if len(lines)-len(notes) != 4 || len(notes) != min(len(why), 1) || !strings.Contains(strings.Join(notes, ""), why) {
			t.Errorf("%s: want 4 tasks with %q and the note %q:\n%s", fault, want, why, output)
		}
	}
	// The steps run side by side, since most wait for a task that never checks in.
	faults := map[string]struct{ code, flags, want, why string }{
		"none":        {want: "old"},
		"late":        {code: `[ $SLURM_PROCID != 3 ] || sleep 1`, want: "old"},
		"stalled":     {code: `[ $SLURM_PROCID != 3 ] || program=$STALLED`, why: "in time"},
		"no-program":  {code: `[ $SLURM_NODEID = 0 ] || program=/absent`, why: "in time"},
		"no-home":     {code: `[ $SLURM_NODEID = 0 ] || HOME=/dev/null`, why: "in time"},
		"own-home":    {code: `[ $SLURM_NODEID = 0 ] || HOME=$HOME/elsewhere`, why: "in time"},
		"on-one-node": {code: `[ $SLURM_PROCID != 3 ] || program=/absent`, flags: " -N1 --ntasks-per-node=4", why: "in time"},
	}
	script := "#!/bin/sh\ncase $FAULT in\n"
	for name, fault := range faults {
		script += name + ") " + fault.code + " ;;\n"
	}
	// Only the second node sees other bytes under the file's name.
	script += `stale) [ $SLURM_NODEID = 0 ] ||
		FAULT= exec unshare --mount sh -c 'mount --bind /dev/null "$RULES" && exec "$0"' "$0" ;;` + "\nesac\n"
	if err := os.WriteFile(cluster.TaskProlog, []byte(script+shipped), 0o755); err != nil {
		t.Fatal(err)
	}
	steps := map[string]*process{}
	for name, fault := range faults {
		steps[name] = u.start(u.command("sh", "-c", "FAULT="+name+" "+step+" --quiet"+fault.flags+tell))
	}
	for name, fault := range faults {
		check(name, u.expect(0, steps[name]), fault.want, fault.why)
	}

	// These steps inherit their batch script's tuning.
	check("opting out", u.batch("FAULT=no-program SWITCHPOINT_DISABLE=1 srun"+tell), "old", "in time")
	check("stale", u.batch("FAULT=stale srun"+tell), "", "rules.conf is damaged")
	check("damaged", u.batch(`: >"$RULES"; srun`+tell), "", "rules.conf is damaged")
}
