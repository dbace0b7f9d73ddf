package e2e_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"switchpoint/internal/report"
	"switchpoint/internal/site"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

// newComparer has a tuning for 2 ranks at fast, and works in its home.
func newComparer(t *testing.T) *user {
	u := newUser(t, testbed.OpenMPI4(t))
	u.publishAs("earlier", switchingResult(2, "bruck"))
	u.publish(switchingResult(2, "tree"))
	u.env, u.prefix = append(u.env, "SWITCHPOINT_SAFETY=fast"), []string{"env", "--chdir=" + u.home}
	return u
}

func (u *user) compare(args ...string) *process {
	return u.switchpoint("compare", append([]string{"--json"}, args...)...)
}

func (u *user) report(args ...string) report.Report {
	return decode[report.Report](u, u.command(append([]string{program, "report", "--json"}, args...)...))
}

const tellsItsSide = `case $SWITCHPOINT_TUNING in chosen) echo 't 2';; earlier) echo 't 8';; *) echo 't 1';; esac`

func TestComparingAProgram(t *testing.T) {
	u := newComparer(t)
	for _, c := range []struct {
		flags   []string
		ratio   float64
		outcome tuning.Outcome
	}{
		{nil, 0.5, tuning.Slower},
		{[]string{"--higher-is-better", "--fail-on-regression"}, 2, tuning.Faster},
		{[]string{"--baseline", "earlier"}, 4, tuning.Faster},
		{[]string{"--tuning", "default"}, 1, tuning.Unclear},
	} {
		got := decode[tuning.Comparison](u, u.compare(append(c.flags, "--metric", `t (\d)`, "--reset", "rm -f once", "--", "sh", "-Cec", ": >once;"+tellsItsSide)...))
		if math.Abs(got.Gain.Ratio-c.ratio) > 1e-9 || got.Outcome != c.outcome || !got.Tight || len(got.Tuned.Figures) != got.Pairs {
			t.Errorf("%v: %+v", c.flags, got)
		}
	}
	u.expectError(1, u.compare("--name", "solver", "--fail-on-regression", "--metric", `t (\d)`, "--", "sh", "-c", tellsItsSide), "clearly slower")
	if r := u.report(); len(r.Comparisons) != 5 || !strings.Contains(strings.Join(r.Warnings, ""), "solver is slower when tuned") {
		t.Errorf("%d comparisons, warnings %q", len(r.Comparisons), r.Warnings)
	}
}

func TestTheDefaultSideIsFreeOfOurSettings(t *testing.T) {
	u := newComparer(t)
	const script = `env | grep -c '^OMPI_MCA_\(coll\|btl_vader\)' >>seen; true`
	for _, setUp := range []string{`eval "$(switchpoint env)"`, `eval "$(switchpoint env)"; unset SWITCHPOINT_UNDO`, "export SWITCHPOINT_DISABLE=1"} {
		for _, command := range []string{script, `eval "$(switchpoint env)";` + script} {
			got := u.expect(0, u.command("sh", "-ec", setUp+`; switchpoint compare --precision 90% -- sh -c "$0" >&2; sort -u seen; rm seen`, command))
			if got != "0\n3\n" {
				t.Errorf("after %s, the sides had these many settings: %q", setUp, got)
			}
		}
	}
	u.expectError(2, u.compare("--", u.library.Mpirun, "-n", "2", "--mca", "btl_vader_eager_limit", "16512", "true"), "both sides would have it")
}

func TestARunThatFailsIsNeverATime(t *testing.T) {
	u := newComparer(t)
	for want, args := range map[string][]string{
		"tuned side, the command failed (exit status 3)\n  | oops": {"--", "sh", "-c", `[ -z "$SWITCHPOINT_TUNING" ] || { echo oops; exit 3; }`},
		"baseline side, the command timed out after 1s":            {"--timeout", "1s", "--", "sh", "-c", `[ -n "$SWITCHPOINT_TUNING" ] || sleep 60`},
		"the reset command failed":                                 {"--reset", "false", "--", "true"},
		"no line of the output matches":                            {"--metric", "(x)", "--", "true"},
		`picked "nan"`:                                             {"--metric", "(.+)", "--", "echo", "nan"},
	} {
		var got tuning.Comparison
		if err := json.Unmarshal([]byte(u.expect(1, u.compare(args...))), &got); err != nil || got.Outcome != tuning.Failed || got.Gain != nil ||
			got.Tuned.Figures != nil || !strings.Contains(got.Failure, want) {
			t.Errorf("want %q: %+v, %v", want, got, err)
		}
	}
	u.expectError(1, u.compare("--budget", "1s", "--", "sleep", "0.2"), "use --budget")
	u.expectError(1, u.compare("--partition", "gpu", "--", "true"), "run 'switchpoint sweep'")
	for _, args := range [][]string{{"--metric", "time", "--", "true"}, {"--reset", "true"}, {"--sizes", "8:64", "--", "true"}, {"--", "./missing"}} {
		u.expect(2, u.compare(args...))
	}
}

func TestComparingGetsAnAllocationAndStaysOutOfTheHistory(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	u.publishForCluster("chosen", onNodesOf(2, switchingResult(4, "tree")))
	c := decode[tuning.Comparison](u, u.compare("--partition", "batch", "--safety", "fast", "--collectives", "bcast", "--sizes", "8:64", "--precision", "90%", "--budget", "2m"))
	if c.Layout != (tuning.Layout{Ranks: 4, PPN: 2}) || len(c.Collectives.Cells) == 0 || u.jobCount() != 1 || site.Home(u.home).HasHistory() {
		t.Errorf("%d jobs: %+v", u.jobCount(), c)
	}
	if got := u.report("--partition", "batch").Comparisons; len(got) != 1 || got[0].ID != c.ID {
		t.Errorf("the report has %+v", got)
	}
}
