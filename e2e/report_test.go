package e2e_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"switchpoint/collectives"
	"switchpoint/internal/report"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

type page struct {
	Faults, Sections, Links []string
	Text                    string
}

// browser returns a way to open pages in Chromium, wide and narrow.
func (u *user) browser() func(address string) page {
	testbed.Need(u.T, "chromium")
	ctx, cancel := context.WithTimeout(u.Context(), 3*time.Minute)
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	u.Cleanup(func() { closeTab(); stop(); cancel() })
	return func(address string) (p page) {
		u.Helper()
		for _, width := range []int64{1280, 375} {
			err := chromedp.Do(ctx, chromedp.EmulateViewport(width, 900), chromedp.Navigate(address))
			if err == nil {
				p, err = chromedp.Run(ctx, chromedp.Evaluate[page](u.shipped("e2e/testdata/inspect.js")))
			}
			if err != nil || len(p.Faults) > 0 {
				u.Errorf("%s at %d pixels: %v %q", address, width, err, p.Faults)
			}
		}
		return p
	}
}

func (u *user) reportFile(args ...string) string {
	path := filepath.Join(u.TempDir(), "report.html")
	u.expect(0, u.command(append([]string{program, "report", "--output", path}, args...)...))
	return "file://" + path
}

func TestTheReportOfARealSweep(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	u.expectError(1, u.command(program, "report"), "run 'switchpoint sweep'")
	s, open := u.serve(), u.browser()
	if empty := open("http://" + s.address); !strings.Contains(empty.Text, "switchpoint sweep") {
		t.Error(empty.Text)
	}
	flags, plain := []string{"--collectives", "allreduce,alltoall", "--sizes", "8:64KiB"}, u.env
	u.env = append(slices.Clip(plain), "LD_PRELOAD="+u.build(u.library.Mpicc, "handshake.c", "-shared", "-fPIC"))
	first := decode[tuning.Tuning](u, u.sweep("30s", flags...))
	verified := first.Results[0].Level(collectives.Strict).Verified
	if verified == nil {
		t.Fatalf("the sweep changed nothing: %q", first.Results[0].Notes)
	}
	u.expect(0, u.sweep("8s", flags...))
	compared := decode[tuning.Comparison](u, u.compare("--budget", "8s"))
	u.env = plain
	if r := u.report(first.ID); r.Evidence != report.Verified || r.Sweeps[0].Cost.Seconds < 5 || len(r.Nights) != 2 || len(compared.Collectives.Cells) < 10 ||
		!reflect.DeepEqual(r.Layouts[0].Gain, verified.Gain) {
		t.Errorf("sweeps %+v, nights %+v, comparison %+v", r.Sweeps, r.Nights, compared)
	}
	want := []string{
		"verdict", "speed-up-by-size-and-ranks", "every-algorithm", "the-winner-by-size-and-ranks", "eager-and-rendezvous", "model-against-measurement",
		"what-fast-adds", "applications-and-other-comparisons", "over-the-nights", "settings", "kinds-of-figure",
	}
	if got := open(u.reportFile(first.ID)); !slices.Equal(got.Sections, want) || !strings.Contains(got.Text, "export OMPI_MCA_btl_vader_eager_limit") {
		t.Errorf("sections %q in:\n%s", got.Sections, got.Text)
	}
	served := open(open("http://" + s.address).Links[0])
	if file := open(u.reportFile()); !strings.HasSuffix(served.Text, file.Text) {
		t.Errorf("the daemon's page differs from the file:\n%s\n%s", served.Text, file.Text)
	}
	for _, link := range served.Links {
		s.get(200, strings.TrimPrefix(link, "http://"+s.address))
	}
	for path, status := range map[string]int{"/report?id=none": 404, "/report?partition=gpu": 404, "/report?format=pdf": 400} {
		s.get(status, path)
	}
}

func TestTheReportOfAnImportKeepsNamesAsText(t *testing.T) {
	const name, partition = "=<img src=x>|*a*_[b](c)", "<b>it's&"
	u := newUser(t, testbed.OpenMPI4(t))
	rows := "collective,algorithm,ranks,nodes,bytes,median_us\n"
	for bytes := 1; bytes <= 1<<30; bytes *= 2 {
		rows += fmt.Sprintf("pingpong,default,2,2,%d,%d\n", bytes, 2+bytes/1000)
		for _, ranks := range []int{16, 2048} {
			rows += fmt.Sprintf("bcast,default,%d,%[1]d,%d,%d\nbcast,%s,%[1]d,%[1]d,%[2]d,%[5]d\n", ranks, bytes, 10+bytes/50, name, 20+bytes/100)
		}
	}
	u.env = append(u.env, "SWITCHPOINT_PARTITION="+partition, "SWITCHPOINT_SAFETY=fast")
	u.expect(0, u.command(program, "import", u.write("times.csv", rows)))
	r := u.report()
	if last := r.Layouts[1].Cells[30]; r.Evidence != report.SelectedOn || math.Abs(last.Gain.Ratio-2) > 1e-3 || r.Layouts[1].Worst.Gain.Ratio != 1 {
		t.Errorf("%s: %+v", r.Evidence, r.Layouts[1].Summary)
	}
	s, open := u.serve(), u.browser()
	for _, p := range []page{open(u.reportFile()), open(open("http://" + s.address).Links[0])} {
		if !strings.Contains(p.Text, name) || !strings.Contains(p.Text, partition) || !slices.Contains(p.Sections, "eager-and-rendezvous") {
			t.Errorf("sections %q in:\n%s", p.Sections, p.Text)
		}
	}
	if got := u.expect(0, u.command(program, "report", "--format", "markdown")); !strings.Contains(got, `=\<img src=x\>\|\*a\*\_\[b\](c)`) || strings.Contains(got, "<b>") {
		t.Error(got)
	}
	table, err := csv.NewReader(strings.NewReader(u.expect(0, u.command(program, "report", "--format", "csv")))).ReadAll()
	if cells := slices.Concat(table...); err != nil || slices.Contains(cells, name) || !slices.Contains(cells, "'"+name) {
		t.Errorf("%v: %q", err, table)
	}
}
