package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"switchpoint/internal/testbed"
)

// blocks returns a page's code in one language.
func (u *user) blocks(page, language string) string {
	var code strings.Builder
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(u.shipped(page), -1) {
		code.WriteString(match[1])
	}
	if code.Len() == 0 {
		u.Fatalf("%s has no %s", page, language)
	}
	return code.String()
}

func TestTheGuidesWork(t *testing.T) {
	admin, _ := newClusterUser(t, testbed.OpenMPI4(t))
	site := admin.TempDir()
	if err := os.WriteFile(filepath.Join(site, "openmpi"), []byte("#%Module\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	admin.env = append(admin.env, "SWITCHPOINT_HOME=", "MODULEPATH="+site, "BASH_ENV=/etc/profile.d/modules.sh")
	admin.configure(briefSweep + strings.NewReplacer("/apps", admin.TempDir(), `budget = "30m"`, "").Replace(admin.blocks("docs/administrators.md", "toml")))
	admin.expect(0, admin.command("env", "--chdir="+admin.home, "bash", "-eo", "pipefail", "-c", admin.blocks("docs/administrators.md", "sh")))

	u := admin.colleague()
	if err := os.Rename(admin.build(admin.library.Mpicc, "calls.c"), filepath.Join(u.home, "solver")); err != nil {
		t.Fatal(err)
	}
	script := strings.Replace(u.blocks("docs/users.md", "sh"), "#!/bin/bash", "#!/bin/bash -e", 1)
	submitted := u.command("sbatch", "--wait", "--output=output", u.write("job", script))
	err := submitted.Run()
	if output, _ := os.ReadFile(filepath.Join(u.home, "output")); err != nil || strings.Count(string(output), "nothing applied") != 1 {
		t.Errorf("%v: %s%s", err, &submitted.stderr, output)
	}
}
