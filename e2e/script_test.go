package e2e_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"switchpoint/internal/testbed"
)

// TestScripts runs the shell sessions in testdata/script. $PUBLISHED is a
// directory that holds the tuning of switchingResult for 3 and 5 ranks, and an
// earlier one.
func TestScripts(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	u.publishAs("earlier", switchingResult(3, "bruck"))
	u.publish(switchingResult(3, "tree"), switchingResult(5, "double_ring"))
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, u.env...), "HOME="+env.WorkDir, "SWITCHPOINT_HOME="+env.WorkDir+"/state",
				"PUBLISHED="+u.home+"/published", "MPIRUN="+u.library.Mpirun, "PROGRAM="+program)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs "exits CODE COMMAND...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("sh", append([]string{"-c", `"$@"; test $? = "$0"`}, args...)...))
}
