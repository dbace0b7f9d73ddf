package main

import (
	"fmt"
	"os"
	"time"

	"switchpoint/internal/sweep"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress shows a bar on a terminal, and elsewhere logs a line for each phase.
type progress struct {
	app   *cli
	bar   *progressbar.ProgressBar
	phase string
}

const progressSteps = 1000

func newProgress(a *cli) *progress {
	p := &progress{app: a}
	if file, ok := a.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions(progressSteps, progressbar.OptionSetWriter(file), progressbar.OptionSetWidth(15),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionClearOnFinish())
	}
	return p
}

func (p *progress) update(step sweep.Step) {
	spent, budget := step.Spent, step.Budget
	phase := fmt.Sprintf("%s: %s", step.Layout, step.Phase)
	text := fmt.Sprintf("%s, up to %s left", phase, max(budget-spent, 0).Round(time.Second))
	if p.bar != nil {
		p.bar.Describe(text)
		_ = p.bar.Set(min(int(progressSteps*spent.Seconds()/budget.Seconds()), progressSteps-1)) // no reason to stop a sweep
	} else if phase != p.phase {
		p.app.log.Info(text)
	}
	p.phase = phase
}

func (p *progress) close() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
