package pages

import (
	"cmp"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize/english"
	"gonum.org/v1/gonum/stat"

	"switchpoint/collectives"
	"switchpoint/internal/report"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/tuning"
)

// verdict answers what gains, what loses, against what, how surely, and for which jobs.
func (r reporter) verdict() Section {
	s := section("Verdict", r.Evidence)
	switch {
	case len(r.Layouts) == 0:
		s.answer("These measurements have no collectives, so there is nothing to choose.")
	case r.Evidence != report.Verified:
		s.answer(r.advice())
	default:
		s.answer(r.gains())
		s.say("%s", r.whoGetsIt())
	}
	for _, warning := range r.Warnings {
		s.Blocks = append(s.Blocks, Block{Warning: warning})
	}
	return s
}

func (r reporter) advice() string {
	var ratios []float64
	for _, l := range r.Layouts {
		for _, c := range l.Cells {
			ratios = append(ratios, c.Gain.Ratio)
		}
	}
	if len(ratios) == 0 {
		return "These imported measurements lack the default's times, so what their choices gain is not known. No job gets them."
	}
	return fmt.Sprintf("In these imported measurements, the best algorithms that %s allows run %.2f times as fast as the default ones, over %s. "+
		"That has not been verified here, so it probably runs high, and no job gets them.", r.Safety, stat.GeometricMean(ratios, nil), count(len(ratios), "cell"))
}

func (r reporter) gains() string {
	tuned := slices.DeleteFunc(slices.Clone(r.Layouts), func(l report.Layout) bool { return l.Gain == nil })
	if len(tuned) == 0 {
		if !slices.ContainsFunc(r.Layouts, func(l report.Layout) bool { return l.Answer(r.Safety).IsServed() }) {
			return "The time ran out before anything was measured to the end, so nothing is known to gain or lose."
		}
		return fmt.Sprintf("Nothing that %s allows was shown to be faster than the library's default settings on %s. So nothing is changed, and nothing loses.", r.Safety, jobsOf(r.Layouts))
	}
	byGain := func(a, b report.Layout) int { return cmp.Compare(a.Gain.Ratio, b.Gain.Ratio) }
	least, most := slices.MinFunc(tuned, byGain).Gain, slices.MaxFunc(tuned, byGain).Gain
	gain, interval := fmt.Sprintf("%.2f", least.Ratio), fmt.Sprintf("95%% confidence: %.2f to %.2f", least.Low, least.High)
	if len(tuned) > 1 {
		gain += fmt.Sprintf(" to %.2f", most.Ratio)
		interval = fmt.Sprintf("95%% confidence: at least %.2f", slices.MinFunc(tuned, func(a, b report.Layout) int { return cmp.Compare(a.Gain.Low, b.Gain.Low) }).Gain.Low)
	}
	text := fmt.Sprintf("On average, %s run %s times as fast as with the library's default settings (%s), on %s.", callsOf(tuned), gain, interval, jobsOf(tuned))
	if others := len(r.Layouts) - len(tuned); others > 0 {
		text += fmt.Sprintf(" The default stays on %s.", count(others, "other layout"))
	}
	return text + " " + r.worstLoss()
}

func callsOf(layouts []report.Layout) string {
	const mostNamed = 3
	var names []string
	for _, op := range collectives.Every() {
		if slices.ContainsFunc(layouts, func(l report.Layout) bool { return slices.Contains(l.Scope.Collectives, op) }) {
			names = append(names, string(op))
		}
	}
	if len(names) > mostNamed {
		return fmt.Sprintf("the %d collectives that were measured", len(names))
	}
	return "calls of " + english.WordSeries(names, "and")
}
func jobsOf(layouts []report.Layout) string {
	if len(layouts) == 1 {
		return layoutText(layouts[0])
	}
	byRanks := func(a, b report.Layout) int { return a.Ranks - b.Ranks }
	text := fmt.Sprintf("%s of %d to %d ranks", count(len(layouts), "layout"), slices.MinFunc(layouts, byRanks).Ranks, slices.MaxFunc(layouts, byRanks).Ranks)
	if slices.ContainsFunc(layouts, func(l report.Layout) bool { return l.Oversubscribed }) {
		text += ", some oversubscribed"
	}
	return text
}

func (r reporter) worstLoss() string {
	var losses []tuning.CellGain
	for _, l := range r.Layouts {
		losses = append(losses, l.Losses...)
	}
	if len(losses) == 0 {
		return "No collective clearly loses over 5% at any size."
	}
	worst := slices.MinFunc(losses, tuning.CellGain.Compare)
	return fmt.Sprintf("It is clearly slower in %s: at worst, %s runs at %.2f of the default's speed.", count(len(losses), "case"), cellText(worst), worst.Gain.Ratio)
}

func (r reporter) whoGetsIt() string {
	isCurrent := func(l report.Layout) bool { return l.Current }
	switch current := len(slices.DeleteFunc(slices.Clone(r.Layouts), func(l report.Layout) bool { return !l.Current })); {
	case current == 0 && slices.ContainsFunc(r.Layouts, func(l report.Layout) bool { return l.Standing.Publishes() && l.Held == "" }):
		return "Jobs do not get this tuning: it has been replaced, or rolled back."
	case current == 0 && r.Layouts[0].Standing == tuning.Holds:
		return "This sweep only verified an earlier tuning again."
	case current == 0:
		return fmt.Sprintf("Jobs do not get this tuning: %s.", terminal.Standing(r.Layouts[0].Standing, r.Layouts[0].Held))
	case r.Safety != r.JobsSafety:
		return fmt.Sprintf("Jobs get the %s level. They get this one only if they ask, with --safety %s.", r.JobsSafety, r.Safety)
	case current < len(r.Layouts):
		return fmt.Sprintf("Jobs get this tuning, at this level, on %d of its %d layouts, such as %s.", current, len(r.Layouts), r.Layouts[slices.IndexFunc(r.Layouts, isCurrent)].Layout)
	case r.Coverage != nil && r.Coverage.Demand.Source != demand.Ladder:
		return fmt.Sprintf("Jobs get this level now, and %s of the partition's node-hours are in jobs that it tunes.", demand.Percent(r.Coverage.TunedShare))
	}
	return "Jobs get this level now."
}

// use gives the line that gets a reader what the verdict describes.
func (r reporter) use() Section {
	s := section("To use it")
	if r.Evidence != report.Verified && len(r.Layouts) > 0 {
		s.say("This verifies the choices on the real library, and publishes those that hold:")
		s.code(shellescape.QuoteCommand([]string{"switchpoint", "sweep", "--partition", r.Partition, "--from", r.Sweeps[0].ID}))
	} else if i := slices.IndexFunc(r.Layouts, func(l report.Layout) bool { return len(l.Variables) > 0 }); i >= 0 {
		s.say("Put this in your job script, after loading MPI and before mpirun. It finds the settings for the job's own ranks and nodes.")
		s.code(fmt.Sprintf(`eval "$(%s)"`, shellescape.QuoteCommand(r.envCommand(r.Layouts[i]))))
		s.say("A program gains only in the time that it spends in MPI. To measure yours: switchpoint compare -- mpirun ./program")
	}
	return s
}

func (r reporter) envCommand(l report.Layout) []string {
	words := []string{"switchpoint", "env", "--partition", tuning.NodesOf(r.Partition)}
	if app := tuning.AppOf(r.Partition); app != "" {
		words = append(words, "--app", app)
	} else if tuning.IsForCalls(r.Partition) {
		words = append(words, "--per-call")
	}
	if r.Safety != r.JobsSafety {
		words = append(words, "--safety", string(r.Safety))
	}
	if !l.Current {
		words = append(words, "--tuning", l.Tuning)
	}
	return words
}
