package e2e_test

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"switchpoint/internal/report"
	"switchpoint/internal/testbed"
)

type page struct {
	Faults, Sections, Links []string
	Text                    string
}

// browser returns a way to open pages in Chromium, wide and narrow.
func (u *user) browser() func(address string) page { return u.tab().open }

type tab struct {
	*user
	ctx context.Context
}

func (u *user) tab() tab {
	testbed.Need(u.T, "chromium")
	ctx, cancel := context.WithTimeout(u.Context(), 10*time.Minute)
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	u.Cleanup(func() { closeTab(); stop(); cancel() })
	return tab{u, ctx}
}

func (b tab) open(address string) (p page) {
	b.Helper()
	for _, width := range []int64{375, 1280} {
		err := chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 900), chromedp.Navigate(address))
		if err == nil {
			p, err = chromedp.Run(b.ctx, chromedp.Evaluate[page](b.shipped("e2e/testdata/inspect.js")))
		}
		if err != nil || len(p.Faults) > 0 {
			b.Errorf("%s at %d pixels: %v %q", address, width, err, p.Faults)
		}
	}
	return p
}

// audit runs axe-core on the open page: in the light theme as it is, and in the dark one on a phone.
func (b tab) audit() {
	b.Helper()
	axe, err := os.ReadFile(testbed.Installed(b.T, "axe-core/axe.min.js"))
	if err != nil {
		b.Fatal(err)
	}
	const run = `;axe.run({resultTypes: ["violations"]}).then((r) => r.violations.filter((v) => v.impact != "minor").map((v) => v.id + ": " + v.nodes[0].html))`
	for theme, width := range map[string]int64{"light": 1280, "dark": 390} {
		var faults []string
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}})
		if err = errors.Join(err, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 900))); err == nil {
			faults, err = chromedp.Run(b.ctx, chromedp.Evaluate[[]string](string(axe)+run, chromedp.EvalAwaitPromise))
		}
		if err != nil || len(faults) > 0 {
			b.Errorf("in the %s theme: %v %q", theme, err, faults)
		}
	}
}

// says checks that the page has each of some texts.
func (p page) says(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.Text, text) {
			t.Errorf("%q is not in:\n%.3000s", text, p.Text)
		}
	}
}

func (u *user) reportFile(args ...string) string {
	path := filepath.Join(u.TempDir(), "report.html")
	u.expect(0, u.command(append([]string{program, "report", "--output", path}, args...)...))
	return "file://" + path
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
	if got := u.expect(0, u.command(program, "report", "--format", "markdown")); !strings.Contains(got, `=\<img src=x\>\|\*a\*\_\[b\](c)`) || regexp.MustCompile(`(?m)^\S.*<b>`).MatchString(got) {
		t.Error(got)
	}
	table, err := csv.NewReader(strings.NewReader(u.expect(0, u.command(program, "report", "--format", "csv")))).ReadAll()
	if cells := slices.Concat(table...); err != nil || slices.Contains(cells, name) || !slices.Contains(cells, "'"+name) {
		t.Errorf("%v: %q", err, table)
	}
}
