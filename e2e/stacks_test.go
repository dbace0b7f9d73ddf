package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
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
	for name, library := range map[string]testbed.Library{"4.1": testbed.OpenMPI4(t), "5.0": testbed.OpenMPI5(t), "mpich5": testbed.MPICH5(t)} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, library)
			u.publish(ucxResult(tuning.Layout{Ranks: 2, PPN: 1}, protocols.Network, 524416))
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
			got := u.expect(0, u.command(slices.Concat([]string{program, "run", "--require", "--"}, launcher, []string{"-n", "2", "sh", "-c", `echo "$(hostname) $MINE $UCX_RNDV_THRESH"`})...))
			if !regexp.MustCompile(`h2 kept (intra:auto,inter:)?524416\n`).MatchString(got) {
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

func TestUCCIsRacedAgainstTurningItOff(t *testing.T) {
	testbed.NeedFull(t)
	w := newUser(t, testbed.OpenMPI5(t)).newWatcher()
	w.env = append(w.env, "OMPI_MCA_coll_ucc_enable=1", "OMPI_MCA_coll_ucc_priority=100")
	result := decode[tuning.Tuning](w.user, w.sweep("25s", "--collectives", "bcast", "--sizes", "8:64")).Results[0]
	off := collectives.Candidate{Algorithm: "without_ucc"}
	if !strings.Contains(strings.Join(result.Notes, "\n"), "ucc runs them") || len(result.Curve(collectives.Bcast, off).Points) == 0 {
		t.Errorf("notes %q", result.Notes)
	}
	result.Standing, result.Levels = tuning.First, []tuning.Level{{Safety: collectives.Strict, Choices: tuning.Choices{Rules: collectives.Rules{everywhere(collectives.Bcast, off)}}}}
	w.publish(result)
	if ran := w.ran([]string{program, "run", "--"}, []string{"-n", "2"}, []string{"bcast:64", "allreduce:64"}); len(ran["bcast:64"]) == 0 || len(ran["allreduce:64"]) > 0 {
		t.Errorf("only the bcast should have left UCC: %v", ran)
	}
}
