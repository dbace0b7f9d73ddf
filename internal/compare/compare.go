// Package compare measures two sets of settings against each other.
//
// Runs come in pairs, each in random order, so whatever drifts on a machine
// meets both sides alike. A run that fails is never a time.
package compare

import (
	"fmt"
	"slices"
	"time"

	"switchpoint/internal/apply"
	"switchpoint/internal/environ"
	"switchpoint/internal/fetch"
	"switchpoint/internal/mpi"
	"switchpoint/internal/sweeps"
	"switchpoint/internal/tuning"
	"switchpoint/internal/usage"
	"switchpoint/store"
)

// A Job is a comparison to be made.
type Job struct {
	sweeps.Job
	// Request says whose settings are compared. Its Tuning is not read.
	Request fetch.Request
	// Baseline and Tuned are a tuning's id, Current or tuning.Default.
	Baseline, Tuned string
	Name            string
	Budget          time.Duration
	// Precision is how far to either side of the gain its interval may reach.
	Precision float64
}

// Current names the tuning that env would give.
const Current = "current"

// A side is an environment to run in.
type side struct {
	tuning.Side
	env []string
}

// begin returns a comparison that has yet to be measured, and its sides.
func (j Job) begin() (c tuning.Comparison, sides [2]side, err error) {
	j.Request.Env = environ.Unset(apply.Clean(j.Env), apply.DisableVariable)
	index, err := j.Request.Index()
	if err != nil {
		return c, sides, err
	}
	sweep := store.NewSweep(j.Request.Partition, store.Running)
	c = tuning.Comparison{
		Format: tuning.ComparisonFormat, ID: sweep.ID, Created: sweep.Started, Partition: sweep.Partition, Library: index.Library.ID,
		Name: j.Name, Safety: j.Request.Safety,
	}
	var selections [2]fetch.Selection
	for i, name := range []string{j.Baseline, j.Tuned} {
		if name == tuning.Default {
			continue
		}
		if selections[i], err = j.requestFor(name).Select(index); err != nil {
			return c, sides, err
		}
		c.Oversubscribed = selections[i].Oversubscribed
		if err := j.dropCopies(selections[i]); err != nil {
			return c, sides, err
		}
	}
	for i, name := range []string{j.Baseline, j.Tuned} {
		if sides[i], err = j.side(index, name); err != nil {
			return c, sides, err
		}
	}
	c.Baseline, c.Tuned = sides[0].Side, sides[1].Side
	if slices.Equal(c.Baseline.Variables, c.Tuned.Variables) {
		j.Log.Warn("both sides have the same settings")
	}
	c.Layout, err = j.Request.LayoutFor(index)
	return c, sides, err
}

func (j Job) requestFor(name string) fetch.Request {
	request := j.Request
	if request.Tuning = name; name == Current {
		request.Tuning = ""
	}
	return request
}

// dropCopies takes out of the environment what was copied from a tuning by hand,
// which would tune both sides.
func (j *Job) dropCopies(s fetch.Selection) error {
	ours := slices.DeleteFunc(tuning.Deployment{Groups: s.Groups}.Variables(), func(v tuning.Variable) bool { return slices.Contains(s.Inherited, v) })
	for _, v := range ours {
		if slices.Contains(j.Request.Env, v.String()) {
			j.Log.Warnf("%s is the tuning's, and is left out of the default", v)
			j.Request.Env = environ.Unset(j.Request.Env, v.Name)
		}
	}
	for _, v := range s.Library.UserSettings(j.Request.Env, j.Request.Args) {
		if slices.Contains(ours, v) {
			return usage.Mark(fmt.Errorf("the command or a parameter file of yours sets the tuning's %s, so both sides would have it: remove it there", v))
		}
	}
	return nil
}

func (j Job) side(index mpi.Index, name string) (side, error) {
	if name == tuning.Default {
		// Disabled, so that a script's own "switchpoint env" tunes nothing either.
		return side{tuning.Side{Tuning: name, Variables: []tuning.Variable{}}, apply.Disabled(j.Request.Env)}, nil
	}
	settings, err := j.requestFor(name).SettingsFrom(index)
	for _, conflict := range settings.Dropped {
		j.Log.Warn(conflict)
	}
	return side{tuning.Side{Tuning: settings.Tuning, Variables: append([]tuning.Variable{}, settings.Variables...)}, settings.Env}, err
}
