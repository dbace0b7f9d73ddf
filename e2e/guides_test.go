package e2e_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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
	script := strings.NewReplacer("#!/bin/bash", "#!/bin/bash -e", "--budget 10m", "--budget 6s").Replace(u.blocks("docs/users.md", "sh") + u.blocks("docs/did-it-help.md", "sh"))
	submitted := u.command("sbatch", "--wait", "--output=output", u.write("job", script))
	err := submitted.Run()
	output, _ := os.ReadFile(filepath.Join(u.home, "output")) // the checks tell
	page, _ := os.ReadFile(filepath.Join(u.home, "report.html"))
	if err != nil || strings.Count(string(output), "nothing applied") != 1 || !strings.Contains(string(page), "the wall time of mpirun ./solver") {
		t.Errorf("%v: %s%s", err, &submitted.stderr, output)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md") // the pattern is well formed
	link, heading, unfit := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for _, page := range append(pages, "../README.md") {
		text, _ := os.ReadFile(page) // it was just listed
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page)))
			_, err := os.Stat(target)
			linked, _ := os.ReadFile(target) // a folder has no headings
			isNamed := func(h []string) bool {
				return strings.ReplaceAll(unfit.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == match[2]
			}
			if err != nil || match[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(string(linked), -1), isNamed) {
				t.Errorf("%s links to %s", page, match[0])
			}
		}
	}
}
