package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/serve"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

func TestAJobsSmallerCommunicatorsGetRules(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		w := newUser(t, library).newWatcher()
		w.publish(resultWith(tuning.Packed(3, 3), "bcast:pipeline"), resultWith(tuning.Packed(6, 6), "bcast:scatter_allgather_ring"))
		ran := w.ran([]string{program, "run", "--"}, []string{"-n", "6"}, []string{"bcast:800", "split:0", "bcast:808"})
		if !slices.Equal(ran["bcast:800"], []string{"bcast scatter_allgather_ring"}) || !slices.Equal(ran["bcast:808"], []string{"bcast pipeline"}) {
			t.Errorf("on all ranks and then on half, these ran: %v", ran)
		}
	})
}

func TestAJobIsToldWhatItGetsAndOnWhatGrounds(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	two, four := switchingResult(2, "tree"), switchingResult(4, "tree")
	two.Levels[0].Safety, four.Levels[0].Safety, two.Affinity.Binding = collectives.Strict, collectives.Strict, tuning.ToCore
	u.publish(two, four, resultWith(tuning.Packed(8, 8)))
	for ranks, want := range map[string]string{
		"2": "", "3": "3 ranks: tuned (interpolated)", "8": "8 ranks: measured; the default is best", "9": "9 ranks, which was not measured",
	} {
		env := u.switchpoint("env", "--ranks", ranks)
		if u.expectError(0, env, want); want == "" && env.stderr.String() != "" {
			t.Errorf("a measured layout is told %q", &env.stderr)
		}
	}
	for binding, want := range map[string]bool{"core": false, "none": true} {
		run := u.command(program, "run", "--", u.library.Mpirun, "-n", "2", "--bind-to", binding, "true")
		if u.expect(0, run); strings.Contains(run.stderr.String(), "ranks are unbound, and the tuning's were bound to a core") != want {
			t.Errorf("bound to %s: %q", binding, &run.stderr)
		}
	}
}

func TestADryRunSaysWhatItsBudgetLeavesOut(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	flags := []string{"--hostfile", u.onHosts(4, "100mbit"), "--collectives", "bcast", "--sizes", "8:64KiB", "--dry-run"}
	short := decode[terminal.Plan](u, u.switchpoint("sweep", append(flags, "--budget", "10s", "--json")...)).Forecast
	if short.After >= short.Most || len(short.Unserved) == 0 || short.Enough == 0 || short.Assumed {
		t.Errorf("%+v", short)
	}
	if text := u.expect(0, u.switchpoint("sweep", append(flags, "--budget", "1h")...)); strings.Contains(text, "--budget") || !strings.Contains(text, "100% afterwards") {
		t.Error(text)
	}
	if f := decode[terminal.Plan](u, u.switchpoint("sweep", append(flags, "--ranks", "2", "--ppn", "1", "--json")...)).Forecast; f.After == 0 || f.After > 0.5 {
		t.Errorf("two of four hosts speak for %v of the node-hours", f.After)
	}
	u.expectError(2, u.switchpoint("sweep", "--extend"), "no finished sweep to extend")
}

func TestASweepAndItsExtensionServeJobsThatWereNotMeasured(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	flags := []string{"--hostfile", u.onHosts(4, "100mbit"), "--ppn", "1", "--collectives", "alltoall", "--sizes", "64KiB:256KiB"}
	first := decode[tuning.Tuning](u, u.switchpoint("sweep", append(flags, "--budget", "40s", "--json")...))
	second := decode[tuning.Tuning](u, u.switchpoint("sweep", "--extend", "--ppn", "1", "--budget", "90s", "--json"))
	if scope := second.Results[0].Scope; second.Cost.Nodes != 4 || !scope.Answers(first.Results[0].Scope) || !slices.Equal(scope.Collectives, []collectives.Op{collectives.Alltoall}) {
		t.Errorf("the extension covers %+v on %d hosts", scope, second.Cost.Nodes)
	}
	if got := decode[serve.Settings](u, u.switchpoint("env", "--ranks", "5", "--ppn", "1", "--json")); got.State != tuning.Tuned || got.Basis != tuning.Extrapolated {
		t.Errorf("5 hosts are %s: %s", got.Answer, got.Reason)
	}
	if c := decode[demand.Coverage](u, u.command(program, "coverage", "--json")); c.Next == nil || c.Share == 0 {
		t.Errorf("%+v", c)
	}
}
