package e2e_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/mpi"
	"switchpoint/internal/sweep"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
	"switchpoint/tuner"
)

func launchUnder(t *testing.T, machine *sweep.Machine, layout tuning.Layout, settings tuning.Settings, trials ...bench.Trial) bench.Launch {
	t.Helper()
	for i := range trials {
		trials[i].Limit = 20 * time.Second
	}
	launch, err := machine.Launch(t.Context(), tuner.Request{Phase: tuner.Checking, Layout: layout, Choices: settings.Choices(), Trials: trials, StopAfter: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	return launch
}

// isNoWorse excuses what the default gets wrong too. A one-sided check's value says whether its window was refused.
func isNoWorse(tuned, base bench.Sample) bool {
	return (!tuned.Wrong || base.Wrong) && (tuned.Task != bench.OneSided || tuned.Value == base.Value)
}

// checkKnobs runs the correctness program under the strict values of the knobs that a layout may feel, and reads each
// back. CI sets the nth value of all knobs at once, and the full tests each value alone. It returns how many exist.
// The layout needs 4 ranks, since on fewer Open MPI's own default overruns a buffer.
func checkKnobs(t *testing.T, machine *sweep.Machine, layout tuning.Layout, keep func(tuning.Knob) bool) (existing int) {
	knobs := slices.DeleteFunc(machine.Library.Knobs(), func(k tuning.Knob) bool {
		return k.Safety == collectives.Fast || !k.At("").Reaches(layout) || !keep(k)
	})
	var readings []bench.Trial
	for _, knob := range knobs {
		readings = append(readings, bench.Reading(knob.Controls...))
	}
	checks := slices.Concat(bench.MessageChecks(320_072), checksOf(machine, collectives.Strict, layout.Ranks))
	base := launchUnder(t, machine, layout, nil, slices.Concat(readings, checks)...)
	if base.Failure != "" {
		t.Fatalf("the default fails after %d trials:\n%s", len(base.Samples), base.Messages)
	}
	var launches []tuning.Settings
	for i, knob := range knobs {
		if base.Samples[i].Calls == 0 {
			continue
		}
		existing++
		for n, value := range knob.Values {
			if testbed.Full() || testbed.Intel() || n >= len(launches) {
				launches = append(launches, tuning.Settings{knob.At(value)})
			} else {
				launches[n] = append(launches[n], knob.At(value))
			}
		}
	}
	for _, settings := range launches {
		launch := launchUnder(t, machine, layout, settings, slices.Concat(readings, checks)...)
		if !slices.EqualFunc(launch.Samples, base.Samples, isNoWorse) {
			t.Errorf("%s fails on %s, after %d of %d trials:\n%s", settings, layout, len(launch.Samples), len(base.Samples), launch.Messages)
			continue
		}
		for i, knob := range knobs {
			setting, isSet := settings.Named(knob.Name)
			if read := launch.Samples[i].Value; isSet && read == base.Samples[i].Value && setting.Value != strconv.Itoa(int(read)) {
				t.Errorf("%s reads back as the default's %v", setting, read)
			}
		}
	}
	return existing
}

func TestEveryStrictKnobTakesEffectAndKeepsThePromise(t *testing.T) {
	check := func(t *testing.T, u *user) {
		if existing := checkKnobs(t, u.machine(), tuning.Packed(4, 4), func(tuning.Knob) bool { return true }); existing < 6 {
			t.Errorf("the library has only %d of its knobs", existing)
		}
	}
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) { check(t, newUser(t, library)) })
	testbed.EachOfMPICHsFamily(t, func(t *testing.T, library testbed.Library) { check(t, newUser(t, library).yielding()) })
}

// machineOnHosts returns the user's library on hosts of their own.
func (u *user) machineOnHosts(count int) *sweep.Machine {
	u.Helper()
	machine, hostfile := u.machine(), u.onHosts(count, "none")
	hosts, err := cluster.ReadHostfile(hostfile)
	if err != nil {
		u.Fatal(err)
	}
	machine.Hosts, machine.Env, machine.Steps = hosts, u.env, behind{nil, machine.Library, u.prefix, u.TempDir()}
	return machine
}

// behind starts a library's launcher behind a prefix.
type behind struct {
	cluster.StepLauncher
	library mpi.Racer
	prefix  []string
	folder  string
}

func (b behind) Command(placement cluster.Placement, _ string) []string {
	command, _ := b.library.Command(placement, b.folder) // the launch then fails
	return slices.Concat(b.prefix, command)
}

func TestEveryStrictKnobKeepsThePromiseAcrossHosts(t *testing.T) {
	testbed.NeedFull(t)
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		machine := newUser(t, library).machineOnHosts(4)
		if existing := checkKnobs(t, machine, tuning.Packed(4, 1), func(k tuning.Knob) bool { return k.Layer == "" && k.Transport != "" }); existing < 6 {
			t.Errorf("the library has only %d of its knobs", existing)
		}
	})
}

func TestUCXsKnobsKeepThePromiseAcrossHosts(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI5(t))
	machine := u.machineOnHosts(4)
	machine.Steps = behind{nil, machine.Library, append(u.prefix, "env", "OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any", "UCX_TLS=tcp,self"), u.TempDir()}
	if existing := checkKnobs(t, machine, tuning.Packed(4, 1), func(k tuning.Knob) bool { return k.Layer == "ucx" }); existing < 4 {
		t.Errorf("UCX has only %d of its knobs", existing)
	}
}

func TestARaisedLimitShowsInAFloodedReceiversMemory(t *testing.T) {
	machine := newUser(t, testbed.OpenMPI4(t)).machine()
	held := func(settings ...tuning.Setting) float64 {
		return launchUnder(t, machine, tuning.Packed(2, 2), settings, bench.Trial{Task: bench.Flood, Bytes: 30_000, Peer: 1}).Samples[0].Value
	}
	raised := tuning.LimitSetting(protocols.Setting{Transport: protocols.SharedMemory, EagerLimit: 32 << 10, DefaultLimit: 4096})
	// The flood has 4 MiB, of which a rendezvous holds only the headers.
	if more := held(raised) - held(); more < 3<<20 {
		t.Errorf("the receiver held only %.0f bytes more", more)
	}
}

func TestEveryWorkloadDeliversItsData(t *testing.T) {
	machine := newUser(t, testbed.OpenMPI4(t)).machine()
	for _, ranks := range []int{2, 3, 6} {
		var trials []bench.Trial
		for _, op := range append(bench.Workloads(), bench.Exchange, bench.Replayed, bench.Within(collectives.Alltoall, 2, 1), bench.Within(collectives.Reduce, 3, 2)) {
			trials = append(trials, bench.Trial{Task: bench.Time, Op: op, Bytes: 8, Limit: time.Minute}, bench.Trial{Task: bench.Time, Op: op, Bytes: largeBytes, Limit: time.Minute})
		}
		launch, err := machine.Launch(t.Context(), tuner.Request{
			Layout: tuning.Packed(ranks, ranks), Trials: trials, StopAfter: time.Minute, Replay: bench.Replay{{From: 0, To: 1}, {From: 1, To: 0}, {Round: 1, From: ranks - 1, To: 0}},
		})
		if err != nil || !passes(launch) || slices.ContainsFunc(launch.Samples, func(s bench.Sample) bool { return s.Value <= 0 }) {
			t.Errorf("%d ranks: %v, %+v", ranks, err, launch)
		}
	}
}

func TestASitesKnobsAreTriedOrTheirFaultIsNamed(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	u.configure(`builtin_knobs = false
		max_eager = "4KiB"
		knob = [
			{name = "btl_sm_fbox_sise", values = [8192]}, {name = "btl_vader_single_copy_mechanism", values = ["quick"]},
			{name = "btl_sm_eager_limit", values = [8192]}, {name = "OMPI_MCA_btl_vader_free_list_inc", values = [65, 64]},
		]`)
	result := decode[tuning.Tuning](u, u.sweep("35s", "--ranks", "2", "--collectives", "bcast", "--sizes", "8:64")).Results[0]
	for _, want := range []string{
		"btl_vader_fbox_sise was left out: this library has no such parameter", "single_copy_mechanism=quick was left out: the library rejects it",
		"btl_sm_eager_limit was left out: every sweep tunes the eager limits", "free_list_inc has no effect at 64",
	} {
		if !strings.Contains(strings.Join(result.Notes, "\n"), want) {
			t.Errorf("no note says %q in %q", want, result.Notes)
		}
	}
	if !slices.Equal(result.Screened, []string{"OMPI_MCA_btl_vader_free_list_inc"}) || len(result.Level(collectives.Strict).Knobs) > 0 {
		t.Errorf("screened %q, and published %+v", result.Screened, result.Levels)
	}
}

const flagsVariable = "OMPI_MCA_btl_tcp_flags"

func resultWithFlags() tuning.Result {
	result := switchingResult(4, "tree")
	result.Layout = tuning.Packed(4, 1)
	result.Levels[0].Knobs = tuning.Settings{{Name: flagsVariable, Value: "send,inplace", Transport: protocols.Network, Safety: collectives.Reproducible}}
	result.Levels[0].Verified = &tuning.Verdict{Knobs: []tuning.Effect{
		{Name: flagsVariable, Value: "send,inplace", Gain: &stats.Gain{Ratio: 1.5, Low: 1.4, High: 1.6}, FromBytes: 1024, ToBytes: 2048, Price: "a made-up price"},
	}}
	return result
}

func TestAKnobIsServedAndYieldsToTheUser(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	u.publish(resultWithFlags())
	clean := u.env
	for setting, isServed := range map[string]bool{
		"OMPI_MCA_btl_tcp_links=1": true, "OMPI_MCA_btl_tcp_links=2": false, flagsVariable + "=send,put": false,
	} {
		u.env = append(slices.Clip(clean), setting)
		explained := decode[[]choose.Explanation](u, u.switchpoint("explain", "bcast", "--size", "8", "--ranks", "4", "--ppn", "1", "--safety", "fast", "--json"))[0]
		isListed := slices.ContainsFunc(explained.Knobs, func(e tuning.Effect) bool { return e.Name == flagsVariable })
		if got := u.expect(0, u.switchpoint("env", "--ranks", "4", "--ppn", "1", "--safety", "fast")); strings.Contains(got, "send,inplace") != isServed || isListed != isServed {
			t.Errorf("under %s, explain lists %+v and env gives:\n%s", setting, explained.Knobs, got)
		}
	}
}

func TestASweepFindsTheKnobThatStandsInForTheLimit(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	hostfile := u.onHosts(4, "100mbit")
	sweepWith := func(config, budget string) tuning.Tuning {
		u.configure(config + "\nmax_eager = '64KiB'")
		return decode[tuning.Tuning](u, u.sweep(budget, "--hostfile", hostfile, "--ranks", "4", "--ppn", "1", "--collectives", "alltoall", "--sizes", "64KiB:256KiB"))
	}
	without, with := sweepWith("builtin_knobs = false", "20s"), sweepWith("", "70s")
	level := with.Results[0].Level(collectives.Strict)
	if _, isFound := level.Knobs.Named(flagsVariable); !isFound || level.Verified.Gain.Ratio < 1.2 || len(level.Verified.Floods) != 1 {
		t.Fatalf("%+v; notes: %q", level, with.Results[0].Notes)
	}
	for _, p := range []*process{
		u.switchpoint("explain", "alltoall", "--size", "100kB", "--ranks", "4"), u.command(program, "diff", without.ID, with.ID),
		u.switchpoint("compare", "--hostfile", hostfile, "--collectives", "alltoall", "--sizes", "64KiB:128KiB", "--budget", "12s"),
		u.command(program, "report", "--format", "markdown"),
	} {
		got := strings.ReplaceAll(u.expect(0, p), `\`, "")
		if !slices.ContainsFunc(strings.Split(got, "\n"), func(line string) bool {
			return strings.Contains(line, flagsVariable) && strings.Contains(line, level.Verified.Knobs[0].Gain.String()) && strings.Contains(line, "none")
		}) {
			t.Errorf("%v shows no line with the knob, its gain and its price:\n%s", p.Args, got)
		}
	}
}
