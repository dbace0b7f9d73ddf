package e2e_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/report"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// night has the daemon sweep a partition, and returns the sweep once it is in some state.
func (s server) night(partition string, status store.Status) (sweep store.Sweep) {
	s.Helper()
	newest := func() store.Sweep {
		var sweeps []store.Sweep
		if err := json.Unmarshal([]byte(s.get(200, "/v1/sweeps?limit=1&partition="+partition)), &sweeps); err != nil {
			s.Fatal(err)
		}
		return append(sweeps, store.Sweep{})[0]
	}
	before := newest().ID
	s.ask(202, "POST", "/v1/sweeps", "secret", fmt.Sprintf(`{"partition": %q}`, partition))
	s.eventually("a sweep is "+string(status), func() bool { sweep = newest(); return sweep.ID != before && sweep.Status == status })
	return sweep
}

func TestWhatThePagesSayOfEachKindOfNight(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	u.expectError(1, u.command(program, "report"), "run 'switchpoint sweep'")
	if err := os.Chmod(u.write("token", "secret"), 0o600); err != nil {
		t.Fatal(err)
	}
	config := func(budget string) string {
		return fmt.Sprintf(`token_file = "token"
schedule = "never"
full_sweep_days = 0
ranks = 2
collectives = "allreduce,alltoall"
sizes = "8:64KiB"
budget = %q
mpirun = %q
[partitions.local]
[partitions.broken]
hostfile = %q
mpicc = "/bin/false"
[partitions.cut]
hostfile = %[3]q`, budget, u.library.Mpirun, u.write("hosts", "localhost slots=2"))
	}
	u.configure(config("25s"))
	b, plain := u.tab(), u.env
	u.env = append(slices.Clip(plain), "LD_PRELOAD="+u.build(u.library.Mpicc, "handshake.c", "-shared", "-fPIC"))
	s := u.serve()
	visit := func(path string) page { t.Helper(); return b.open("http://" + s.address + path) }
	visit("/").says(t, "Yes: 3 of 3", "never swept", "switchpoint sweep --partition cut")

	first := s.night("local", store.Finished)
	gain := first.Layouts[0].Gain
	if gain == nil {
		t.Fatalf("the sweep changed nothing: %+v", u.report(first.ID).Layouts[0].Notes)
	}
	s.reload(config("8s"), "reloaded")
	rejected := s.night("local", store.Finished)
	if rejected.Layouts[0].Standing.Publishes() {
		t.Fatalf("the second night is %s", rejected.Layouts[0].Standing)
	}
	failed := s.night("broken", store.Failed)
	s.night("cut", store.Running)
	s.eventually("it measures", func() bool { return strings.Contains(s.stderr.String(), `"partition":"cut"`) })
	if err := s.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	_ = s.Wait() // the overview tells how it ended
	// Against the tuning, the default loses.
	losing := decode[tuning.Comparison](u, u.compare("--baseline", "current", "--tuning", "default", "--budget", "8s"))
	if u.env = plain; len(losing.Collectives.Losses) == 0 {
		t.Fatalf("%+v", losing)
	}
	u.expect(0, u.command(program, "import", "--partition", "elsewhere", sample("osu-hydra-labels.txt"), "--ranks", "2"))
	s = u.serve()

	overview := visit("/")
	overview.says(t, "Yes: 3 of 4", "Sweep "+failed.ID+" failed: ", "/bin/false", "switchpoint sweep --partition cut --resume", "imported only", "sweep --partition elsewhere --from ")
	if !regexp.MustCompile(`(?s)failed.*interrupted.*imported only.*\nlocal\t[^\n]*\tcurrent\t` + regexp.QuoteMeta(gain.String()) + `\t[^\n]*not published`).MatchString(overview.Text) {
		t.Errorf("want the published night's gain, %s, last in:\n%s", gain, overview.Text)
	}
	b.audit()

	current := visit("/report")
	b.audit()
	_, opening, _ := strings.Cut(current.Text, "Verdict")
	opening, _, _ = strings.Cut(opening, "Contents")
	page{Text: opening}.says(t, fmt.Sprintf("run %.2f times as fast as with the library's default settings", gain.Ratio), "2 ranks, 2 per node", "Jobs get this level now.", `eval "$(switchpoint env --partition local)"`)
	current.says(t, "export OMPI_MCA_btl_vader_eager_limit", "losing cell", "allreduce and alltoall, from ")
	for _, link := range current.Links {
		s.get(200, strings.TrimPrefix(link, "http://"+s.address))
	}
	if !slices.ContainsFunc(current.Links, func(link string) bool { return strings.Contains(link, "id="+rejected.ID) }) {
		t.Errorf("no night links: %q", current.Links)
	}
	visit("/report?safety=fast").says(t, "Jobs get the strict level", "switchpoint env --partition local --safety fast")
	visit("/report?id="+rejected.ID).says(t, "Jobs do not get this tuning: not published")
	visit("/changes?from="+first.ID+"&to="+first.ID).says(t, "have 0 differences")
	visit("/report?partition=elsewhere").says(t, "imported", "Eager and rendezvous")
	u.checkFormatsAgree(b, first.ID, losing)

	u.expect(0, u.command(program, "pin", first.ID))
	visit("/").says(t, "Yes: 4 of 4", "Jobs are held at "+first.ID, "switchpoint unpin --partition local")
	u.expect(0, u.compare("--name", "solver", "--metric", `t (\d)`, "--", "sh", "-c", `test -z "$SWITCHPOINT_TUNING" && echo t 1 || echo t 2`))
	if text := visit("/").Text; !regexp.MustCompile(`Next command\nlocal, [^\n]*program slower\tsolver is slower when tuned: 0.500[^\n]*switchpoint rollback`).MatchString(text) {
		t.Error(text)
	}
	visit("/report").says(t, "solver is slower when tuned", "Jobs are held at")

	for _, path := range []string{"/reprot/x", "/report?id=none", "/report?partition=cut&id=" + first.ID, "/report?library=mpich&id=" + first.ID, "/changes?from=a&to=b"} {
		s.get(404, path)
		if p := visit(path); !slices.Equal(p.Sections, []string{"what-went-wrong", "reports", "imported-measurements"}) || p.Links[0] != "http://"+s.address+"/" {
			t.Errorf("%s: %+v", path, p)
		}
	}
	b.audit()
	s.get(400, "/report?format=pdf")
	u.expectError(2, u.command(program, "report", "--partition", "cut", first.ID), `is of partition "local"`)
	u.expectError(2, u.command(program, "report", "--library", "mpich", first.ID), "not the one that was named")
	u.expect(0, u.command(program, "report", "--partition", "local", "--mpirun", u.library.Mpirun, first.ID))
	for path, want := range map[string]string{"/report?format=csv": "text/csv attachment; filename=switchpoint-report-local-strict.csv", "/v1/none": "application/json ", "/report?id=none&format=json": "application/json "} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+s.address+path, nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if kind, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";"); kind+" "+response.Header.Get("Content-Disposition") != want {
			t.Errorf("%s: %v", path, response.Header)
		}
	}
}

var writtenGain = regexp.MustCompile(`\d+\.\d\d+ \(\d+\.\d+ to \d+\.\d+\)`)

// checkFormatsAgree holds every gain and loss in each format against the JSON's, both ways.
func (u *user) checkFormatsAgree(b tab, id string, compared tuning.Comparison) {
	u.Helper()
	type figure struct {
		kind, name string
		gain       stats.Gain
	}
	r := u.report(id)
	l := r.Layouts[0]
	verdict := l.Level(collectives.Strict).Verified
	if !reflect.DeepEqual(r.Comparisons[0].Finding, compared.Finding) || r.Evidence != report.Verified {
		u.Errorf("the report has %+v, and compare said %+v", r.Comparisons[0], compared)
	}
	figures := []figure{{"layout", "", *verdict.Gain}, {"comparison", compared.Name, *compared.Gain}, {"cell", string(l.Worst.Op), l.Worst.Gain}}
	if l.Worst.Distance != "" {
		figures[2].kind = "loss"
	}
	for _, c := range l.Changes {
		if c.Gain != nil {
			figures = append(figures, figure{"change", c.What, *c.Gain})
		}
	}
	for _, w := range verdict.Workloads {
		figures = append(figures, figure{"workload", string(w.Op), w.Gain})
	}
	for kind, losses := range map[string][]tuning.CellGain{"loss": verdict.Losses, "comparison_loss": compared.Collectives.Losses} {
		for _, loss := range losses {
			figures = append(figures, figure{kind, string(loss.Op), loss.Gain})
		}
	}
	for _, night := range r.Nights {
		if gain := night.Layouts[0].Gain; gain != nil {
			figures = append(figures, figure{"night", "", *gain})
		}
	}
	written := func(f figure) string {
		if f.kind == "comparison" {
			return f.gain.Fine()
		}
		return f.gain.String()
	}
	as := func(format string) string { return u.expect(0, u.command(program, "report", "--format", format, id)) }
	for format, text := range map[string]string{"text": as("text"), "markdown": strings.ReplaceAll(as("markdown"), `\`, ""), "html": b.open(u.reportFile(id)).Text} {
		for _, f := range figures {
			if !slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return strings.Contains(line, f.name) && strings.Contains(line, written(f)) }) {
				u.Errorf("the %s lacks %+v", format, f)
			}
		}
		text = regexp.MustCompile(`(?s)What fast adds.*?Over the nights`).ReplaceAllString(text, "") // those are another level's
		for _, found := range writtenGain.FindAllString(text+terminal.Comparison(tuning.Comparison{Finding: compared.Finding}), -1) {
			if !slices.ContainsFunc(figures, func(f figure) bool { return written(f) == found }) {
				u.Errorf("the %s or the terminal has %s, which the JSON lacks", format, found)
			}
		}
	}
	rows, err := csv.NewReader(strings.NewReader(as("csv"))).ReadAll()
	near := func(text string, want float64) bool {
		got, err := strconv.ParseFloat(text, 64)
		return err == nil && want-2e-5 < got && got < want+2e-5
	}
	for _, f := range figures {
		if !slices.ContainsFunc(rows, func(row []string) bool {
			return row[0] == f.kind && row[8] == f.name && near(row[12], f.gain.Ratio) && near(row[13], f.gain.Low) && near(row[14], f.gain.High)
		}) {
			u.Errorf("the CSV lacks %+v: %v", f, err)
		}
	}
	swept := terminal.Tuning(tuning.Tuning{Results: []tuning.Result{l.Result}}, collectives.Strict)
	for _, f := range figures {
		if (f.kind == "layout" || f.kind == "change" || f.kind == "loss" && len(verdict.Losses) <= 10) && !strings.Contains(swept, written(f)) {
			u.Errorf("the sweep's table lacks %+v", f)
		}
	}
}
