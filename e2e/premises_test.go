package e2e_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/testbed"
)

func TestRulesComeOnlyWithTheirEagerLimit(t *testing.T) {
	const limit = "OMPI_MCA_btl_vader_eager_limit="
	type job struct{ own, only, want string }
	for name, test := range map[string]struct {
		raised    bool
		inherited []string
		jobs      []job
	}{
		"a raised limit": {raised: true, jobs: []job{
			{want: "16512 rules"},
			{only: "bcast", want: "rules"},
			{only: "protocols", want: "16512"},
			{own: limit + "16512", want: "16512 rules"},
			{own: limit + "8192", want: "8192"},
			{own: limit + "8192", only: "bcast", want: "8192 rules"},
			{own: "OMPI_MCA_btl_vader_single_copy_mechanism=none", want: ""},
			{own: "OMPI_MCA_coll_tuned_priority=5", want: "16512"},
		}},
		"the library's limit": {jobs: []job{
			{want: "rules"},
			{own: limit + "8192", want: "8192"},
			{own: "OMPI_MCA_btl_vader_single_copy_mechanism=none", want: "rules"},
		}},
		"the site's limit": {inherited: []string{limit + "8192"}, jobs: []job{
			{own: limit + "8192", want: "8192 rules"},
			{want: ""},
		}},
		"the site's limit, raised": {raised: true, inherited: []string{limit + "8192"}, jobs: []job{
			{own: limit + "8192", want: "16512 rules"},
			{want: "16512 rules"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, testbed.OpenMPI4(t))
			u.env = append(u.env, "SWITCHPOINT_SAFETY=fast")
			result, sweeper := switchingResult(2, "tree"), *u
			if !test.raised {
				result.Levels[0].Protocols = nil
			}
			sweeper.env = slices.Concat(u.env, test.inherited)
			sweeper.publish(result)
			tell := []string{"sh", "-c", `echo $OMPI_MCA_btl_vader_eager_limit ${OMPI_MCA_coll_tuned_dynamic_rules_filename:+rules}`}
			for _, job := range test.jobs {
				bundle, flags := filepath.Join(t.TempDir(), "bundle"), []string{}
				if job.only != "" {
					flags = []string{"--only", job.only}
				}
				u.expect(0, u.switchpoint("bundle", append(flags, bundle)...))
				isDropped := job.only != "protocols" && !strings.HasSuffix(job.want, "rules")
				run := slices.Concat([]string{program, "run"}, flags, []string{"--"})
				for _, way := range [][]string{run, {filepath.Join(bundle, "run")}} {
					p := u.command(slices.Concat([]string{"env"}, strings.Fields(job.own), way, tell)...)
					if got := strings.TrimSpace(u.expect(0, p)); got != job.want {
						t.Errorf("%s, %+v: got %q", filepath.Base(way[0]), job, got)
					} else if said := p.stderr.String(); isDropped != strings.Contains(said, "algorithm rules") {
						t.Errorf("%s, %+v: it said %q", filepath.Base(way[0]), job, said)
					}
				}
			}
		})
	}
}
