package serve

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

// A launch is the part of a command that starts ranks.
type launch struct {
	// words are empty if the command names no launcher, as when it is a script.
	words []string
	// assignments are the variables that the command sets for the launcher.
	assignments []string
	// behind is a program that starts the launcher, and may change what it does.
	behind string
}

// within returns the environment that the launcher gets.
func (l launch) within(env []string) []string {
	for _, assignment := range l.assignments {
		name, value, _ := strings.Cut(assignment, "=")
		env = environ.Set(env, name, value)
	}
	return env
}

// wrappers run the rest of their command as it is. So does env, if it only assigns.
var wrappers = []string{"time", "timeout", "nice", "nohup", "stdbuf"}

func launchOf(command []string) (l launch) {
	start := slices.IndexFunc(command, func(word string) bool {
		if !libraries.IsMpirun(word) && schedulers.Launcher(word) == nil {
			return false
		}
		_, err := exec.LookPath(word)
		return err == nil
	})
	if start < 0 {
		return l
	}
	l.words = command[start:]
	wrapper := ""
	for _, word := range command[:start] {
		isOption := strings.HasPrefix(word, "-")
		switch name := filepath.Base(word); {
		case wrapper == "env" && !isOption && strings.Contains(word, "="):
			l.assignments = append(l.assignments, word)
		case name == "env" || slices.Contains(wrappers, name):
			wrapper = name
		case wrapper == "" || wrapper == "env" || !isOption && strings.IndexAny(word, "0123456789") != 0:
			l.behind = cmp.Or(l.behind, word)
		}
	}
	return l
}

// ReadCommand takes the library and the layout from a launcher's command. Any
// command must exist.
func (r *Request) ReadCommand(command []string) error {
	path, err := exec.LookPath(command[0])
	if err != nil {
		return usage.Mark(fmt.Errorf("cannot run the command: %w", err))
	}
	r.launch = launchOf(command)
	r.GPUs = cmp.Or(r.GPUs, cluster.GPUsAskedFor(command))
	if libraries.IsMpirun(path) {
		r.Launcher, r.Args = path, command[1:]
	} else if launcher := schedulers.Launcher(path); launcher != nil {
		r.JobLayout = launcher.Forecast(command[1:], r.Env).Layout
	} else if words := r.launch.words; words != nil && libraries.IsMpirun(words[0]) && r.launch.behind == "" {
		r.Launcher = words[0]
	}
	return nil
}

// UserSettings returns those of an environment and of the command, also where a wrapper starts its launcher.
func (r Request) UserSettings(library mpi.SettingsReader, env []string) []tuning.Variable {
	args := r.Args
	if words := r.launch.words; words != nil && libraries.IsMpirun(words[0]) {
		args = words[1:]
	}
	return library.UserSettings(r.launch.within(env), args)
}

// LayoutUnder is LayoutFor a library that may have no tuning.
func (r Request) LayoutUnder(library mpi.SettingsReader) tuning.Layout {
	return r.Forecast(library).Layout
}

// OwnForecast is Forecast under the launcher's library, which must have been tuned.
func (r Request) OwnForecast() (cluster.Forecast, error) {
	r, _ = r.Resolved()
	index, err := r.Index()
	if err != nil {
		return cluster.Forecast{}, err
	}
	library, err := libraries.Open(index.Library)
	if err != nil {
		return cluster.Forecast{}, err
	}
	return r.Forecast(library), nil
}

// Forecast returns the layout that is to be served, and why none may be if it is in doubt.
// Without a launcher or a job, what nobody has stated is 0 and no cause for doubt.
func (r Request) Forecast(library mpi.SettingsReader) cluster.Forecast {
	f := r.launched(library)
	found := tuning.Layout{Ranks: cmp.Or(f.Layout.Ranks, r.JobLayout.Ranks), PPN: cmp.Or(f.Layout.PPN, r.JobLayout.PPN)}
	f.Layout = tuning.Layout{Ranks: cmp.Or(r.Layout.Ranks, found.Ranks), PPN: cmp.Or(r.Layout.PPN, found.PPN)}
	switch {
	case r.Layout.PPN > 0 && r.Layout.Ranks > 0:
		f.Doubt = nil
	case f.Doubt == nil && r.launch.words == nil && found.Ranks > 0 && found.PPN > 0 && f.Layout.Nodes() > found.Nodes():
		f.Doubt = fmt.Errorf("%s would take more than the job's %d node(s)", f.Layout, found.Nodes())
	}
	if f.Doubt != nil {
		f.Doubt = fmt.Errorf("the layout is unknown: %w; to state it, give --ranks and --ppn", f.Doubt)
	}
	return f
}

func (r Request) launched(library mpi.SettingsReader) (f cluster.Forecast) {
	words, env := r.launch.words, r.launch.within(r.Env)
	if words == nil {
		return cluster.Forecast{Layout: r.JobLayout, Doubt: r.Doubt}
	} else if r.launch.behind != "" {
		return cluster.Forecast{Doubt: cluster.Unfollowed(r.launch.behind)}
	}
	job := schedulers.For(env)
	// A command for a job that has yet to be asked for gets the nodes that its tuning needs.
	isAhead := r.InJob && !job.Allocation().InJob
	if launcher := schedulers.Launcher(words[0]); launcher != nil {
		f = launcher.Forecast(words[1:], env)
	} else if isAhead {
		f = library.Forecast(words[1:], env, futureJob{job})
	} else {
		f = library.Forecast(words[1:], env, job)
	}
	if isAhead {
		f.Doubt = nil
	}
	return f
}

// A futureJob has no nodes yet.
type futureJob struct{ cluster.CurrentJob }

func (futureJob) Allocation() cluster.Allocation { return cluster.Allocation{InJob: true} }
