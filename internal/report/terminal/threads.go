package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize/english"

	"switchpoint/internal/app/hybrid"
	"switchpoint/internal/app/races"
)

// Hybrid shows what was tried, and what is served.
func Hybrid(r hybrid.Result) string {
	p := newPage()
	var failures []string
	p.line("TRIED\tGAIN WHILE SELECTING")
	for _, trial := range r.Tried {
		if trial.Failure == "" {
			p.line("%s\t%.2f", trial.Choice, trial.Gain)
		} else {
			failures = append(failures, fmt.Sprintf("%s: %s", trial.Choice, trial.Failure))
		}
	}
	if p.notes(failures); r.Finding != nil {
		p.line("\nThe best against the command as given, in %d fresh pairs: %s, %s. %s", r.Finding.Pairs, r.Finding.Outcome.Words(), interval(r.Finding.Gain), r.Finding.Failure)
	}
	if r.Winner == nil {
		p.line("\nThe default is kept, since nothing was clearly faster.")
	} else {
		p.line("\nThe winner is %s. To apply it:\n  switchpoint run --app %s -- %s", r.Winner, shellescape.Quote(r.Name), shellescape.QuoteCommand(r.Command))
		p.line("Other threads can expose a race: see 'switchpoint app check'.")
	}
	return p.String()
}

// Races shows each with both of its places.
func Races(r races.Result) string {
	if r.Clean {
		return fmt.Sprintf("No race in %s of %d threads. Other inputs and schedules may have some.\n", english.Plural(r.Runs, "run", ""), r.Threads)
	}
	p := newPage()
	p.line("RACE\tBETWEEN\tAND\tRANKS")
	for i, race := range r.Races {
		p.line("%d\t%s\t%s\t%s", i+1, race.Accesses[0], race.Accesses[1], cmp.Or(strings.Trim(fmt.Sprint(race.Ranks), "[]"), "-"))
	}
	if slices.ContainsFunc(r.Races, func(race races.Race) bool { return race.Accesses[0].Line+race.Accesses[1].Line == 0 }) {
		p.line("\nFor source lines, build with -g, and install llvm-symbolizer.")
	}
	return p.String()
}
