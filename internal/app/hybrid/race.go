package hybrid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"switchpoint/internal/cluster/hwloc"
	"switchpoint/internal/serve"
	"switchpoint/internal/sweep/compare"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

// A Race tries a program's ways to run against the command as it was given.
type Race struct {
	// Request names the application, and has read the program's command.
	Request serve.Request
	Program compare.Program
	// CoresPerNode is 0 for this node's.
	CoresPerNode int
	Budget       time.Duration
	Precision    float64
	Log          logrus.FieldLogger
}

// A Result is stored as JSON: add fields freely, but change none.
type Result struct {
	Format    int       `json:"format"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Partition string    `json:"partition"`
	Created   time.Time `json:"created"`
	Command   []string  `json:"command"`
	Launcher  Launcher  `json:"launcher"`
	// Path is the file behind a library's launcher.
	Path string `json:"launcher_path,omitempty"`
	// Given is the command's layout, and Inherited the OpenMP settings that it ran with.
	Given     tuning.Layout     `json:"given"`
	Inherited []tuning.Variable `json:"inherited"`
	Tried     []Trial           `json:"tried"`
	// Finding is the best trial's against the command as given, in fresh runs. It is nil if that was best.
	Finding *tuning.Finding `json:"finding"`
	// Winner is nil where the default is kept.
	Winner *Choice `json:"winner"`
}

// A Trial is a choice's few runs. Its gain was selected on.
type Trial struct {
	Choice
	Gain    float64 `json:"selected_gain"`
	Failure string  `json:"failure,omitempty"`
}

// Run screens the splits, then the best one's settings, and confirms the best of all.
func (r Race) Run(ctx context.Context) (result Result, err error) {
	began := time.Now()
	result = Result{
		Format: Format, ID: tuning.NewID(began), Name: r.Request.App, Partition: r.Request.Partition, Created: began.UTC(),
		Command: r.Program.Command, Inherited: userSettings(r.Request.Env),
	}
	if result.Launcher, result.Given, err = Read(ctx, r.Request, r.Program.Command); err != nil {
		return result, err
	}
	result.Path = result.Launcher.path(r.Request)
	node, err := hwloc.Discover(ctx, r.Request.Env)
	if err != nil {
		return result, err
	}
	nodes := 1
	if result.Given.PPN > 0 {
		nodes = max(result.Given.Nodes(), 1)
	} else if result.Given.Ranks > 0 {
		return result, usage.Mark(errors.New("the command's nodes are not clear: give the launcher its ranks per node"))
	}
	best, err := r.screen(ctx, &result, Trial{Gain: 1}, splits(nodes, cmp.Or(r.CoresPerNode, node.Cores)))
	if err != nil {
		return result, err
	}
	// The command as given may be best because its split is, and that split's settings better still.
	split := slices.MaxFunc(result.Tried, func(a, b Trial) int { return cmp.Compare(a.Gain, b.Gain) })
	if split.Failure == "" {
		split, err = r.screen(ctx, &result, split, variations(split.Choice, node))
		best = slices.MaxFunc([]Trial{best, split}, func(a, b Trial) int { return cmp.Compare(a.Gain, b.Gain) })
	}
	if err != nil || best.Choice == (Choice{}) {
		return result, err
	}
	r.Log.Infof("confirming %s", best.Choice)
	finding, err := r.Program.CompareVariants(ctx, [2]compare.Variant{r.variant(result, Choice{}), r.variant(result, best.Choice)}, r.Budget-time.Since(began), r.Precision)
	// Less is within what starting the ranks differs by.
	const worthwhile = 1.02
	if result.Finding = &finding; finding.Outcome == tuning.Faster && finding.Gain.Low > worthwhile {
		result.Winner = &best.Choice
	}
	return result, err
}

// screen returns the best of a holder and some challengers.
func (r Race) screen(ctx context.Context, result *Result, holder Trial, challengers []Choice) (Trial, error) {
	if len(challengers) == 0 {
		return holder, nil
	}
	variants := []compare.Variant{r.variant(*result, holder.Choice)}
	for _, c := range challengers {
		variants = append(variants, r.variant(*result, c))
	}
	r.Log.Infof("trying %d ways against: %s", len(challengers), holder.Choice)
	screenings, err := r.Program.Screen(ctx, variants, r.Budget/4)
	if err != nil {
		return holder, err
	} else if screenings[0].Failure != nil {
		return holder, fmt.Errorf("run %s, %w", holder.Choice, screenings[0].Failure)
	}
	best := holder
	for i, screening := range screenings[1:] {
		trial := Trial{Choice: challengers[i], Gain: holder.Gain * screenings[0].Figure / screening.Figure}
		if screening.Failure != nil {
			trial.Failure = screening.Failure.Error()
		} else if trial.Gain > best.Gain {
			best = trial
		}
		result.Tried = append(result.Tried, trial)
	}
	return best, nil
}

// variant runs a choice as "run --app" would, with the tuning for its layout.
func (r Race) variant(result Result, c Choice) compare.Variant {
	command, request := result.Launcher.command(r.Program.Command, c), r.Request
	_ = request.ReadCommand(command)  // its run says if it cannot be found
	settings, _ := request.Settings() // without a tuning they are the default's
	return compare.Variant{Command: command, Env: request.Adding(settings, result.ID, result.Launcher.variables(c)).Env}
}

// splits returns each way to fill the cores with ranks of equal teams.
func splits(nodes, cores int) (choices []Choice) {
	for threads := 1; threads <= cores; threads++ {
		c := Choice{Layout: tuning.Layout{Ranks: nodes * cores / threads, PPN: cores / threads}, Threads: threads}
		if threads > 1 {
			c.Places, c.Bind = "cores", "close"
		}
		if cores%threads == 0 {
			choices = append(choices, c)
		}
	}
	return choices
}

// variations change one setting each.
func variations(c Choice, node hwloc.Node) (choices []Choice) {
	vary := func(change func(*Choice)) {
		choices = append(choices, c)
		change(&choices[len(choices)-1])
	}
	if c.Threads > 1 {
		vary(func(c *Choice) { c.Bind = "spread" })
		vary(func(c *Choice) { c.Places, c.Bind = "", "false" })
		vary(func(c *Choice) { c.Places = "sockets" })
		vary(func(c *Choice) { c.Wait = "active" })
		vary(func(c *Choice) { c.Wait = "passive" })
	}
	if len(node.Domains) > 1 {
		vary(func(c *Choice) { c.Interleave = true })
	}
	return choices
}
