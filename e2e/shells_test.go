package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"switchpoint/internal/testbed"
)

// awkward puts the user's published directory where careless quoting shows.
func (u *user) awkward(more string) {
	folder := filepath.Join(u.TempDir(), `a "b"  'c' $d [e] {f !g \h;`+"`i`"+more)
	if err := os.Rename(filepath.Join(u.home, "published"), folder); err != nil {
		u.Fatal(err)
	}
	u.env = append(u.env, "SWITCHPOINT_PUBLISH_DIR="+folder, "SWITCHPOINT_SAFETY=fast", "LANG=C.UTF-8")
}

// tellScript prints the tuning, whether its rules can be read, and how many of its variables are set.
const tellScript = `#!/bin/sh
echo "$SWITCHPOINT_TUNING:$(test -r "$OMPI_MCA_coll_tuned_dynamic_rules_filename" && echo rules):$(env | grep -c -e ^OMPI_MCA_coll -e eager_limit= -e ^SWITCHPOINT_UNDO)"
`

const tunedThenNot = "chosen:rules:4\n::0\n"

func TestShells(t *testing.T) {
	testbed.Need(t, "tcsh", "fish")
	u := newUser(t, testbed.OpenMPI4(t))
	u.publish(switchingResult(3, "tree"))
	u.awkward("é")
	u.env = append(u.env, "TELL="+u.write("tell", tellScript))
	for shell, eval := range map[string]string{
		"sh":   `eval "$(switchpoint env ARGS)"`,
		"tcsh": "eval \"`switchpoint env --format csh ARGS`\"",
		"fish": "switchpoint env --format fish ARGS | source",
	} {
		with := func(args string) string { return strings.Replace(eval, "ARGS", args, 1) + "\n" }
		const tell = "\"$TELL\"\n"
		if got := u.expect(0, u.command(shell, u.write("script", with("")+with("")+tell+with("--unset")+tell+with("")+tell+with("--ranks 99")+tell))); got != tunedThenNot+tunedThenNot {
			t.Errorf("%s: %q", shell, got)
		}
		u.expect(1, u.command(shell, u.write("script", with("--ranks 99 --require"))))
	}
}

func TestModules(t *testing.T) {
	testbed.Need(t, "modulecmd")
	u := newUser(t, testbed.OpenMPI4(t))
	u.publish(switchingResult(3, "tree"))
	u.awkward("")
	modules := u.TempDir()
	if err := os.WriteFile(filepath.Join(modules, "switchpoint"), []byte(u.shipped("configs/modulefile")), 0o644); err != nil {
		t.Fatal(err)
	}
	u.env = append(u.env, "MODULEPATH="+modules, "TELL="+u.write("tell", tellScript))
	for _, init := range []string{"/etc/profile.d/modules.sh", testbed.Installed(t, "lmod/lmod/lmod/init/bash")} {
		got := u.expect(0, u.command("bash", "-ec", `. "$0"
			module load switchpoint; "$TELL"; module unload switchpoint; "$TELL"
			file=${MODULEPATH%%:*}/fixed
			export OMPI_MCA_coll_tuned_use_dynamic_rules=1
			switchpoint env --format modulefile >"$file"
			module load fixed
			# It is unloaded as it was loaded, whatever it has become since.
			switchpoint env --format modulefile --only protocols >"$file"
			"$TELL"; module unload fixed; "$TELL"`, init))
		if got != tunedThenNot+"chosen:rules:4\n::1\n" {
			t.Errorf("%s: %q", init, got)
		}
	}
}
