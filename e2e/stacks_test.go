package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

var onUCX = []string{"OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any"}

func ucxResult(layout tuning.Layout, transport protocols.Transport, limit int) tuning.Result {
	choices := tuning.Choices{Protocols: []protocols.Setting{{Transport: transport, EagerLimit: limit, Layer: ucx.Layer}}}
	return tuning.Result{Layout: layout, Standing: tuning.First, Levels: []tuning.Level{{Safety: collectives.Strict, Choices: choices}}}
}

func TestNoKindOfSendLosesItsBufferingOnUCX(t *testing.T) {
	testbed.NeedFull(t)
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		u := newUser(t, library)
		u.env = append(u.env, onUCX...)
		site, headToHead := u.machine(), []bench.Trial{{Task: bench.Buffered, Op: bench.PingPong, Bytes: 250_000, Peer: 1}}
		ends := func(choices tuning.Choices) bool { return passes(try(t, site, 2, choices, headToHead, 2*time.Second)) }
		at := func(limit int) tuning.Choices {
			return ucxResult(tuning.Layout{}, protocols.SharedMemory, limit).Levels[0].Choices
		}
		if !ends(tuning.Choices{}) || ends(at(64<<10)) || !ends(at(256<<10+128)) {
			t.Fatal("the sends should end by default and over 256 KiB, and hang under a lower threshold")
		}
		// With any loss allowed, only the blocking sends keep the threshold up.
		u.configure("max_loss = 0.99")
		swept := decode[tuning.Tuning](u, u.sweep("15s", "--collectives", "alltoall", "--sizes", "4KiB:512KiB"))
		result := swept.Results[0]
		if !strings.Contains(strings.Join(result.Notes, "\n"), "are eager up to 256 KiB") || len(result.Crossings) == 0 || !ends(result.Level(collectives.Fast).Choices) {
			t.Errorf("%+v, notes %q", result.Level(collectives.Fast).Choices, result.Notes)
		}
		for _, launch := range u.launches(swept.ID) {
			if slices.ContainsFunc(launch.Choices.Protocols, func(s protocols.Setting) bool { return s.Layer != ucx.Layer || s.EagerLimit < 256<<10 }) {
				t.Errorf("it tried %+v", launch.Choices.Protocols)
			}
		}
	})
}

func TestAUsersUCXFileStands(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		u := newUser(t, library)
		u.publish(ucxResult(tuning.Layout{Ranks: 2, PPN: 2}, protocols.SharedMemory, 524416))
		for text, isServed := range map[string]bool{"# UCX_RNDV_THRESH = 1k\n": true, "\ufeff[mine]\r\n  UCX_RNDV_THRESH = 1k\r\n": false} {
			home := t.TempDir()
			if err := os.WriteFile(filepath.Join(home, "ucx.conf"), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
			for _, where := range []string{"HOME=", "UCX_CONFIG_DIR=", "--chdir="} {
				if got := u.expect(0, u.command("env", where+home, program, "env", "--mpirun", library.Mpirun)); strings.Contains(got, "524416") != isServed {
					t.Errorf("with %q in %s: %s", text, where, got)
				}
			}
		}
	})
}

func TestUCXsThresholdReachesOtherHosts(t *testing.T) {
	testbed.NeedFull(t)
	for name, library := range map[string]testbed.Library{"4.1": testbed.OpenMPI4(t), "5.0": testbed.OpenMPI5(t), "mpich5": testbed.MPICH5(t)} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, library)
			// The chooser, UCX and libfabric each have variables to take along.
			result := ucxResult(tuning.Layout{Ranks: 2, PPN: 1}, protocols.Network, 524416)
			result.Levels[0].Knobs = tuning.Settings{{Name: "FI_OFI_RXM_SAR_LIMIT", Value: "7", Transport: protocols.Network, Safety: collectives.Strict}}
			result.Levels[0].Rules, u.partition = chainResult(result.Layout).Levels[0].Rules, tuning.ForCalls(u.partition)
			u.publish(result)
			bed := filepath.Dir(u.onHosts(2, "none"))
			agent := filepath.Join(bed, "like-ssh")
			if err := os.WriteFile(agent, []byte("#!/bin/sh\nexec env -i PATH=\"$PATH\" HOME=\"$HOME\" "+bed+"/agent \"$@\"\n"), 0o755); err != nil {
				t.Fatal(err)
			}
			u.prefix = append(u.prefix, "env", "OMPI_MCA_plm_rsh_agent="+agent, "PRTE_MCA_plm_ssh_agent="+agent, "HYDRA_LAUNCHER_EXEC="+agent, "MINE=kept")
			launcher := []string{library.Mpirun, "-H", "h1,h2", "-x", "MINE"}
			if name == "mpich5" {
				launcher = []string{library.Mpirun, "-hosts", "h1,h2"}
			}
			got := u.expect(0, u.command(slices.Concat([]string{program, "run", "--require", "--per-call", "--"}, launcher,
				[]string{"-n", "2", "sh", "-c", `echo "$(hostname) $MINE $UCX_RNDV_THRESH $FI_OFI_RXM_SAR_LIMIT $LD_PRELOAD"`})...))
			if !regexp.MustCompile(`h2 kept (intra:auto,inter:)?524416 7 libswitchpoint`).MatchString(got) {
				t.Error(got)
			}
		})
	}
}

func TestHanIsRacedAgainstTuned(t *testing.T) {
	testbed.NeedFull(t)
	w := newUser(t, testbed.OpenMPI5(t)).newWatcher()
	hostfile := w.onHosts(2, "100mbit")
	layout, placement := tuning.Layout{Ranks: 4, PPN: 2}, []string{"--hostfile", hostfile, "-n", "4", "-N", "2"}
	result := decode[tuning.Tuning](w.user, w.sweep("40s", "--hostfile", hostfile, "--ranks", "4", "--ppn", "2", "--collectives", "bcast", "--sizes", "16KiB:32KiB")).Results[0]
	for _, candidate := range []collectives.Candidate{{Algorithm: "tuned"}, {Algorithm: "han_simple"}, {Algorithm: "han", SegmentBytes: 16 << 10}, {Algorithm: "basic_linear"}} {
		if len(result.Curve(collectives.Bcast, candidate).Points) == 0 {
			t.Errorf("%s was not raced: %q", candidate, result.Notes)
		}
	}
	// It sends the message over the link twice, where han sends it once.
	if linear := result.Curve(collectives.Bcast, collectives.Candidate{Algorithm: "basic_linear"}).Points; len(linear) > 0 && linear[len(linear)-1].Gain > 0.75 {
		t.Errorf("forcing tuned had no effect: %+v", linear)
	}

	w.publish(onNodesOf(2, switchingResult(4, "tree")))
	sizes := map[collectives.Op][]int{collectives.Barrier: {0}}
	for _, op := range []collectives.Op{collectives.Allgather, collectives.Allreduce, collectives.Bcast, collectives.Gather, collectives.Reduce, collectives.Scatter} {
		sizes[op] = []int{firstBytes, switchBytes - 8, switchBytes, lastBytes}
	}
	sizes[collectives.Reduce] = append(sizes[collectives.Reduce], lastBytes+8)
	if ruled := w.checkExplained("fast", layout, placement, sizes); ruled != 25 {
		t.Errorf("%d calls got a rule", ruled)
	}

	simple := tuning.Result{Layout: layout, Standing: tuning.First, Levels: []tuning.Level{{Safety: collectives.Strict}}}
	simple.Levels[0].Rules = collectives.Rules{{Op: collectives.Bcast, FromBytes: 800, ToBytes: 800, Candidate: collectives.Candidate{Algorithm: "han_simple"}}}
	w.publishAs("simple", simple)
	p := w.command(slices.Concat([]string{program, "run", "--require", "--mpirun", w.library.Mpirun, "--", "env", "OMPI_MCA_coll_han_verbose=1", w.library.Mpirun}, placement, []string{w.calls, "bcast:800", "bcast:808"})...)
	if w.expect(0, p); !strings.Contains(p.stderr.String(), "size:800 algorithm:2 simple") || !strings.Contains(p.stderr.String(), "size:808 algorithm:0") {
		t.Error(&p.stderr)
	}
}

func TestARuleCarriesMaxRequestsWhereTheVersionReadsIt(t *testing.T) {
	limited := collectives.Candidate{Algorithm: "linear_sync", Fanout: 2}
	if _, runs := newUser(t, testbed.OpenMPI4(t)).machine().Library.Vet(collectives.Alltoall, limited, 4); runs {
		t.Error("4.1.4 would drop the whole file")
	}
	w := newUser(t, testbed.OpenMPI5(t)).newWatcher()
	result := defaultResult(tuning.Layout{Ranks: 4, PPN: 4})
	result.Levels = []tuning.Level{{Safety: collectives.Fast, Choices: tuning.Choices{Rules: collectives.Rules{
		everywhere(collectives.Alltoall, limited), everywhere(collectives.Bcast, collectives.Candidate{Algorithm: "chain", Fanout: 2}),
	}}}}
	w.publish(result)
	got := w.expect(0, w.command(program, "run", "--require", "--safety", "fast", "--", w.library.Mpirun, "--oversubscribe", "-n", "4",
		"-x", "LD_PRELOAD="+w.spy, "-x", "SPY_NINTH=1", w.calls, "alltoall:800", "bcast:800"))
	if strings.Count(got, "linear_sync has 2\n") != 4 || strings.Count(got, "chain has") != 4 {
		t.Error(got)
	}
}

var onUCC = []string{"OMPI_MCA_coll_ucc_enable=1", "OMPI_MCA_coll_ucc_priority=100"}

func TestWhatExplainNamesIsWhatUCCRuns(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI5(t))
	u.env = append(u.env, append(onUCC, "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe")...)
	result, calls := defaultResult(tuning.Layout{Ranks: 3, PPN: 3}), u.calls()
	result.Scope = tuning.Scope{Collectives: collectives.All(), MinBytes: 8, MaxBytes: lastBytes}
	var rules collectives.Rules
	var list, functions []string
	for op, pair := range map[collectives.Op][2]string{
		collectives.Allreduce: {"dbt", "ring"}, collectives.Bcast: {"sag_knomial", "dbt"}, collectives.Allgather: {"bruck", "sparbit"},
	} {
		rules = append(rules, collectives.Rule{Op: op, FromBytes: firstBytes, ToBytes: switchBytes - 1, Candidate: collectives.Candidate{Algorithm: "ucc_" + pair[0]}},
			collectives.Rule{Op: op, FromBytes: switchBytes, ToBytes: lastBytes, Candidate: collectives.Candidate{Algorithm: "ucc_" + pair[1]}})
		for _, bytes := range []int{firstBytes - 8, firstBytes, switchBytes - 8, switchBytes, lastBytes, lastBytes + 8} {
			list = append(list, fmt.Sprint(op, ":", bytes))
		}
		functions = append(functions, fmt.Sprintf("ucc_tl_ucp_%s_%s_init", op, pair[0]), fmt.Sprintf("ucc_tl_ucp_%s_%s_init", op, pair[1]))
	}
	result.Levels = []tuning.Level{{Safety: collectives.Fast, Choices: tuning.Choices{Rules: rules}}}
	u.publish(result)
	// UCC's rules are for host buffers alone, so a job with GPUs gets them too.
	tuned := u.traced([]string{"env", "SLURM_JOB_GPUS=0", program, "run", "--require", "--safety", "fast", "--"}, u.library.Mpirun, calls, list, functions)
	untuned, ruled := u.traced(nil, u.library.Mpirun, calls, list, functions), 0
	for _, call := range list {
		op, bytes, _ := strings.Cut(call, ":")
		e, want := decode[[]choose.Explanation](u, u.switchpoint("explain", op, "--size", bytes, "--ranks", "3", "--safety", "fast", "--json"))[0], untuned[call]
		if name, isRuled := strings.CutPrefix(e.Algorithm, "ucc_"); isRuled && e.Applied {
			want, ruled = []string{fmt.Sprintf("ucc_tl_ucp_%s_%s_init", op, name)}, ruled+1
		}
		if !slices.Equal(tuned[call], want) {
			t.Errorf("%s: explain says %s, so %v should run, but %v did", call, e.Algorithm, want, tuned[call])
		}
	}
	if ruled != 3*4 {
		t.Errorf("%d calls got a rule", ruled)
	}
}

func TestUCCsCandidatesAreRightWhereItsDefaultIs(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI5(t))
	u.env = append(u.env, onUCC...)
	machine := u.machine()
	for _, ranks := range []int{3, 4} {
		for _, op := range []collectives.Op{collectives.Allgather, collectives.Allreduce, collectives.Alltoall, collectives.Bcast, collectives.Reduce} {
			_, offers := machine.Library.Obstacle(op, false, "selecting ucc, priority 100, Enabled")
			if len(offers) < 3 {
				t.Fatal(op, offers)
			}
			// Where ranks describe the data differently, only some of them use UCC, and the default hangs.
			right := slices.Concat(bench.Checks(op, 8, collectives.Strict), bench.Checks(op, largeBytes, collectives.Strict))
			for launch := try(t, machine, ranks, tuning.Choices{}, right, 3*time.Second); launch.Failure != ""; launch = try(t, machine, ranks, tuning.Choices{}, right, 3*time.Second) {
				fatal := right[min(len(launch.Samples), len(right)-1)].Quirks
				if fatal&(bench.MixedTypes|bench.LeadingGap) == 0 {
					t.Fatalf("%d ranks: the default %s on %s with %s", ranks, launch.Failure, op, fatal)
				}
				right = slices.DeleteFunc(right, func(c bench.Trial) bool { return c.Quirks == fatal })
			}
			for _, offer := range offers[:len(offers)-1] {
				trials := slices.DeleteFunc(slices.Concat(bench.Checks(op, 8, offer.Safety), bench.Checks(op, largeBytes, offer.Safety)), func(c bench.Trial) bool {
					return !slices.ContainsFunc(right, func(r bench.Trial) bool { return r.Quirks == c.Quirks })
				})
				if launch := try(t, machine, ranks, tuning.Choices{Rules: collectives.Rules{everywhere(op, offer.Candidate)}}, trials, 10*time.Second); !passes(launch) {
					t.Errorf("%d ranks, %s %s: %s at %+v; wrong: %+v", ranks, op, offer.Candidate, launch.Failure, trials[min(len(launch.Samples), len(trials)-1)], slices.DeleteFunc(launch.Samples, func(s bench.Sample) bool { return !s.Wrong }))
				}
			}
		}
	}
}

// On the links of the hosts, with ranks that yield their cores.
var onLibfabric = []string{
	"MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp;ofi_rxm",
	"MPIR_CVAR_CH4_PROGRESS_THROTTLE=1", "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=1", "MPIR_CVAR_ENABLE_HEAVY_YIELD=1",
}

func TestLibfabricsKnobsAreScreenedInPlaceOfUCXs(t *testing.T) {
	testbed.NeedFull(t)
	for name, library := range map[string]testbed.Library{"cm": testbed.OpenMPI4(t), "mpich5": testbed.MPICH5(t)} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, library)
			hostfile := u.onHosts(2, "none")
			u.prefix = slices.Concat(u.prefix, []string{"env", "OMPI_MCA_pml=cm", "OMPI_MCA_mtl=ofi", "OMPI_MCA_mtl_ofi_provider_include=tcp;ofi_rxm"}, onLibfabric)
			swept := decode[tuning.Tuning](u, u.sweep("90s", "--hostfile", hostfile, "--ppn", "1", "--collectives", "alltoall", "--sizes", "16KiB:512KiB"))
			if result := swept.Results[0]; !slices.Contains(result.Screened, "FI_OFI_RXM_SAR_LIMIT") || len(result.Failures) > 0 {
				t.Errorf("screened %q, notes %q", result.Screened, result.Notes)
			}
			for _, launch := range u.launches(swept.ID) {
				if strings.Contains(strings.ToLower(fmt.Sprint(launch.Choices)), "ucx") {
					t.Errorf("it tried %+v", launch.Choices)
				}
			}
		})
	}
}

func TestStrictKeepsItsPromiseOverLibfabric(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.MPICH5(t))
	machine := u.machine()
	hosts := testbed.NewHosts(t, 4, "none")
	machine.Hosts, machine.Env = []cluster.Host{{Name: "h1"}, {Name: "h2"}, {Name: "h3"}, {Name: "h4"}}, append(machine.Env, onLibfabric...)
	machine.Steps = onFourHosts{prefix: hosts.Prefix, launcher: u.library.Mpirun}
	checkPromise(t, machine, collectives.Strict, 4)
}

// onFourHosts starts one rank on each of four hosts, whatever it is asked.
type onFourHosts struct {
	cluster.StepLauncher
	prefix   []string
	launcher string
}

func (b onFourHosts) Command(cluster.Placement, string) []string {
	return slices.Concat(b.prefix, []string{b.launcher, "-hosts", "h1,h2,h3,h4", "-n", "4"})
}

func TestUCCIsRacedAgainstTurningItOff(t *testing.T) {
	testbed.NeedFull(t)
	w := newUser(t, testbed.OpenMPI5(t)).newWatcher()
	w.env = append(w.env, onUCC...)
	result := decode[tuning.Tuning](w.user, w.sweep("45s", "--collectives", "bcast", "--sizes", "8:64")).Results[0]
	off := collectives.Candidate{Algorithm: "without_ucc"}
	if !strings.Contains(strings.Join(result.Notes, "\n"), "ucc runs them") || len(result.Curve(collectives.Bcast, off).Points) == 0 ||
		len(result.Curve(collectives.Bcast, collectives.Candidate{Algorithm: "ucc_dbt"}).Points) == 0 {
		t.Errorf("notes %q", result.Notes)
	}
	result.Standing, result.Levels = tuning.First, []tuning.Level{{Safety: collectives.Strict, Choices: tuning.Choices{Rules: collectives.Rules{everywhere(collectives.Bcast, off)}}}}
	w.publish(result)
	if ran := w.ran([]string{program, "run", "--"}, []string{"-n", "2"}, []string{"bcast:64", "allreduce:64"}); len(ran["bcast:64"]) == 0 || len(ran["allreduce:64"]) > 0 {
		t.Errorf("only the bcast should have left UCC: %v", ran)
	}
}
