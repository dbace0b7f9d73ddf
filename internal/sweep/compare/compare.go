// Package compare measures two sets of settings against each other.
//
// Runs come in pairs, each in random order, so whatever drifts on a machine
// meets both sides alike. A run that fails is never a time.
package compare

import (
	"fmt"
	"slices"
	"time"

	"switchpoint/internal/mpi"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// A Job is a comparison to be made.
type Job struct {
	sweep.Job
	// Request says whose settings are compared. Its Tuning is not read.
	Request serve.Request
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
	j.Request.Env = environ.Unset(jobenv.Clean(j.Env), jobenv.DisableVariable)
	sweep := store.NewSweep(j.Request.Partition, store.Running)
	c = tuning.Comparison{Format: tuning.ComparisonFormat, ID: sweep.ID, Created: sweep.Started, Partition: sweep.Partition, Name: j.Name, Safety: j.Request.Safety}
	for i := range sides {
		request, index, err := j.requestFor(i)
		if err != nil && j.names()[i] == tuning.Default && j.names()[1-i] != tuning.Default {
			continue // the other side knows the library
		} else if err != nil {
			return c, sides, err
		}
		c.Library = index.Library.ID
		if c.Layout, err = request.LayoutFor(index); err != nil || j.names()[i] == tuning.Default {
			continue
		}
		selected, err := request.Select(index)
		if err == nil {
			c.Oversubscribed, err = selected.Oversubscribed, j.dropCopies(selected)
		}
		if err != nil {
			return c, sides, err
		}
	}
	for i := range sides {
		if sides[i], err = j.side(i); err != nil {
			return c, sides, err
		}
	}
	c.Baseline, c.Tuned = sides[0].Side, sides[1].Side
	if slices.Equal(c.Baseline.Variables, c.Tuned.Variables) {
		j.Log.Warn("both sides have the same settings")
	}
	return c, sides, nil
}

func (j Job) names() [2]string { return [2]string{j.Baseline, j.Tuned} }

// requestFor returns a side's request, and its index. The current baseline is
// the general tuning's files, even beside an application's own or the chooser.
func (j Job) requestFor(side int) (serve.Request, mpi.Index, error) {
	request, name := j.Request, j.names()[side]
	if name != Current && name != tuning.Default {
		request.Tuning = name
	} else if side == 0 {
		request.App, request.PerCall = "", false
	}
	request, _ = request.Resolved()
	index, err := request.Index()
	return request, index, err
}

// dropCopies takes out of the environment what was copied from a tuning by hand,
// which would tune both sides.
func (j *Job) dropCopies(s serve.Selection) error {
	ours := slices.DeleteFunc(tuning.Deployment{Groups: s.Groups}.Variables(), func(v tuning.Variable) bool { return slices.Contains(s.Inherited, v) })
	for _, v := range ours {
		if slices.Contains(j.Request.Env, v.String()) {
			j.Log.Warnf("%s is the tuning's, and is left out of the default", v)
			j.Request.Env = environ.Unset(j.Request.Env, v.Name)
		}
	}
	for _, v := range j.Request.UserSettings(s.Library, j.Request.Env) {
		if slices.Contains(ours, v) {
			return usage.Mark(fmt.Errorf("the command or a parameter file of yours sets the tuning's %s, so both sides would have it: remove it there", v))
		}
	}
	return nil
}

func (j Job) side(i int) (side, error) {
	if name := j.names()[i]; name == tuning.Default {
		// Disabled, so that a script's own "switchpoint env" tunes nothing either.
		return side{tuning.Side{Tuning: name, Variables: []tuning.Variable{}}, jobenv.Disabled(j.Request.Env)}, nil
	}
	request, index, err := j.requestFor(i)
	if err != nil {
		return side{}, err
	}
	settings, err := request.SettingsFrom(index)
	if err != nil {
		return side{}, err
	}
	for _, conflict := range settings.Dropped {
		j.Log.Warn(conflict)
	}
	knobs, err := request.Effects(index, settings)
	return side{tuning.Side{Tuning: settings.Tuning, Variables: append([]tuning.Variable{}, settings.Variables...), Knobs: knobs}, settings.Env}, err
}
