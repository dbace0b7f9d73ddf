package e2e_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

// newMPICHUser has a tuning of 2 ranks, whose rules file it returns.
func newMPICHUser(t *testing.T) (u *user, rules string) {
	u = newUser(t, testbed.MPICH5(t))
	u.env = append(u.env, "PATH="+filepath.Dir(u.library.Mpirun)+":"+filepath.Dir(program)+":"+os.Getenv("PATH"))
	result, ring := switchingResult(2, ""), collectives.Candidate{Algorithm: "scatter_ring_allgather"}
	result.Curves, result.Levels = nil, []tuning.Level{{Safety: collectives.Strict, Choices: tuning.Choices{Rules: collectives.Rules{
		{Op: collectives.Bcast, FromBytes: firstBytes, ToBytes: lastBytes, Candidate: ring},
	}}}}
	u.publish(result)
	return u, u.only(u.home, "published/local/*/chosen/ranks2-ppn2/strict/algorithms.json")
}

// only returns the one file that matches a pattern in a folder.
func (u *user) only(folder, pattern string) string {
	u.Helper()
	paths, _ := filepath.Glob(filepath.Join(folder, pattern))
	if len(paths) != 1 {
		u.Fatalf("%s matches %q", pattern, paths)
	}
	return paths[0]
}

// damage changes a file, and returns what mends it.
func (u *user) damage(path string, change func([]byte) []byte) (mend func()) {
	u.Helper()
	whole, err := os.ReadFile(path)
	if err != nil || os.WriteFile(path, change(whole), 0o644) != nil {
		u.Fatal("cannot damage", path, err)
	}
	return func() {
		if err := os.WriteFile(path, whole, 0o644); err != nil {
			u.Fatal(err)
		}
	}
}

func truncated(text []byte) []byte { return text[:len(text)/2] }

func TestADamagedRulesFileIsNeverServed(t *testing.T) {
	testbed.Need(t, "modulecmd")
	u, rules := newMPICHUser(t)
	bundle, modules := filepath.Join(u.home, "bundle"), u.TempDir()
	u.expect(0, u.switchpoint("bundle", bundle))
	for name, text := range map[string]string{
		"asking": u.shipped("configs/modulefile"), "saved": u.expect(0, u.switchpoint("env", "--format", "modulefile")),
	} {
		if err := os.WriteFile(filepath.Join(modules, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	u.env = append(u.env, "MODULEPATH="+modules)
	job := []string{u.library.Mpirun, "-n", "2", u.buildWithSymbols(u.machine(), "calls.c"), "bcast:800"}
	after := func(code, argument string) []string { return []string{"bash", "-ec", code + `; exec "$@"`, argument} }
	ways := map[string][]string{
		"env":    after(`eval "$(switchpoint env)"`, "sh"),
		"run":    {program, "run", "--ranks", "2", "--ppn", "2", "--"},
		"env.sh": after(`. "$0"`, filepath.Join(filepath.Dir(rules), "env.sh")),
		"bundle": {filepath.Join(bundle, "run")},
	}
	lmod := testbed.Installed(t, "lmod/lmod/lmod/init/bash")
	for system, init := range map[string]string{"Modules": "/etc/profile.d/modules.sh", "Lmod": lmod} {
		ways[system+", asking"], ways[system+", saved"] = after(`. "$0"; module load asking`, init), after(`. "$0"; module load saved`, init)
	}
	start := func(wrapper []string) *process {
		return u.command(slices.Concat(wrapper, []string{"sh", "-c", `echo "tuning=$SWITCHPOINT_TUNING."; exec "$@"`, "sh"}, job)...)
	}
	for name, wrapper := range ways {
		if got := u.expect(0, start(wrapper)); !strings.Contains(got, "tuning=chosen.") {
			t.Errorf("%s, whole: %s", name, got)
		}
	}
	// It is still JSON, and as long as it was.
	misspelt := func(text []byte) []byte { return bytes.Replace(text, []byte("collective="), []byte("collectivf="), 1) }
	for _, change := range []func([]byte) []byte{truncated, misspelt} {
		mendPublished, mendBundled := u.damage(rules, change), u.damage(filepath.Join(bundle, "algorithms.json"), change)
		for name, wrapper := range ways {
			p := start(wrapper)
			err, said := p.Run(), strings.TrimSpace(p.stderr.String())
			isToldWhy := strings.Contains(said, "damaged") && !strings.Contains(said, "\n")
			if err != nil || !strings.Contains(p.stdout.String(), "tuning=.") || !isToldWhy {
				t.Errorf("%s: %v\n%s%.300s", name, err, &p.stdout, said)
			}
		}
		u.expectError(1, u.switchpoint("env", "--require"), rules)
		mendPublished()
		mendBundled()
	}

	// Release 1.0.0 published no checksums.
	if err := os.RemoveAll(filepath.Join(filepath.Dir(rules), "SHA256SUMS")); err != nil {
		t.Fatal(err)
	}
	u.expect(0, u.switchpoint("env", "--require"))
	for _, change := range []func([]byte) []byte{truncated, misspelt} {
		mend := u.damage(rules, change)
		u.expectError(1, u.switchpoint("env", "--require"), rules)
		mend()
	}

	u.damage(rules, truncated)
	if got := u.expect(1, u.switchpoint("doctor")); !strings.Contains(got, rules) || !strings.Contains(got, "doctor --repair") {
		t.Error(got)
	}
}

func TestTheDaemonServesNoDamagedFile(t *testing.T) {
	u, rules := newMPICHUser(t)
	s := u.serve()
	u.damage(rules, truncated)
	if got := s.ask(http.StatusOK, "GET", "/v1/env", "", ""); !strings.Contains(got, `"set":[]`) || !strings.Contains(got, "damaged") {
		t.Error(got)
	}
	u.expectError(1, u.switchpoint("env", "--require", "--server", "http://"+s.address), "damaged")
}

func TestAnApplicationIsToldThatItsTuningIsDamaged(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	u.publishAs("general", switchingResult(2, "tree"))
	u.partition = tuning.ForApp(u.partition, "solver")
	u.publishAs("own", switchingResult(2, "tree"))
	u.damage(u.only(u.home, "published/*/*/own/ranks2-ppn2/fast/rules.conf"), truncated)
	p := u.switchpoint("env", "--safety", "fast", "--app", "solver")
	if u.expectError(0, p, "rules.conf is damaged"); p.stdout.String() != "" {
		t.Error(&p.stdout)
	}
}
