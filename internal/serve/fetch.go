// Package serve answers users from what is published. It starts no program and
// opens no database, so it is cheap enough for every job.
package serve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/tuning"
)

// A Request says whose settings are wanted.
type Request struct {
	Published publish.Source
	Partition string
	// Fallback is the partition to serve while the job's queue has never been swept.
	Fallback string
	// Launcher is empty for the usual one.
	Launcher string
	Safety   collectives.Safety
	// Layout is what the user stated. It beats the command's, which beats the job's.
	Layout, JobLayout tuning.Layout
	InJob             bool
	// Doubt says why JobLayout is not to be relied on.
	Doubt  error
	launch launch
	// Args are the launcher's arguments, if the command is known.
	Args []string
	Env  []string
	// App prefers that program's own tuning, from Apps or else from Published.
	App  string
	Apps publish.Source
	// GPUs says how the job is known to have some.
	GPUs string
	// PerCall prefers, after that, the tuning that needs the chooser.
	PerCall bool
	// Tuning is empty for the current one.
	Tuning string
	Only   Only
	Deny   collectives.Denials
}

// Only narrows a tuning to its protocol settings, or to those and one collective's rules.
type Only string

// onlyProtocols leaves out all rules.
const onlyProtocols Only = "protocols"

// Set implements a flag.
func (o *Only) Set(text string) error {
	if *o = Only(text); *o != onlyProtocols && !slices.Contains(collectives.Every(), collectives.Op(text)) {
		return fmt.Errorf("choose %s, or one of %v", onlyProtocols, collectives.Every())
	}
	return nil
}
func (o *Only) String() string { return string(*o) }

// Type implements a flag.
func (*Only) Type() string { return "part" }

// errDisabled is why a user who has opted out gets nothing.
var errDisabled = errors.New(jobenv.DisableVariable + " is set")

// Settings are a tuning as it applies to one user.
type Settings struct {
	Tuning string `json:"tuning"`
	// App is set if the tuning is that program's own.
	App string `json:"app,omitempty"`
	// PerCall is set if the tuning needs the chooser.
	PerCall        bool              `json:"per_call,omitempty"`
	Library        string            `json:"library"`
	Oversubscribed bool              `json:"oversubscribed"`
	Dropped        []jobenv.Conflict `json:"dropped"`
	tuning.Answer
	// Reason says why there is no tuning.
	Reason string `json:"reason,omitempty"`
	// Notes say what is to be known of a tuning that fits.
	Notes []string `json:"notes,omitempty"`
	jobenv.Change
	// Variables are the tuning's, and Env the whole environment to run with.
	Variables []tuning.Variable `json:"-"`
	Env       []string          `json:"-"`
	// asked is the layout as the library reads it, served or not.
	asked tuning.Layout
}

// Untuned returns the settings that only clear an earlier tuning.
func (r Request) Untuned(reason error) Settings {
	clean := jobenv.Clean(r.Env)
	settings := Settings{Answer: tuning.Unanswered, Dropped: []jobenv.Conflict{}, Change: jobenv.Diff(r.Env, clean), Env: clean}
	if reason != nil {
		settings.Reason = reason.Error()
	}
	return settings
}

// Settings returns the fitting tuning for the launcher's library. With an error,
// which says why none fits, they are those of Untuned.
func (r Request) Settings() (Settings, error) {
	if jobenv.IsDisabled(r.Env) {
		return r.Untuned(errDisabled), errDisabled
	}
	if dir, isDir := r.Published.(publish.Dir); isDir {
		r.Published = publish.Brief{Dir: dir, Layout: r.LayoutFor}
	}
	r, isGeneral := r.Resolved()
	index, err := r.Index()
	if err != nil {
		return r.Untuned(err), err
	}
	settings, err := r.SettingsFrom(index)
	settings.asked, _ = r.LayoutFor(index) // a library that cannot be opened leaves it unknown
	if !isGeneral {
		settings.App = r.App
	}
	return settings, err
}

// Resolved returns the request pointed at its application's tuning, or else at the one that
// needs the chooser. If neither is wanted, fits and has anything at its level, it stays as it is.
func (r Request) Resolved() (resolved Request, isGeneral bool) {
	if r.Fallback != "" && !publish.Has(r.Published, r.Partition) && !publish.Has(r.Published, tuning.ForCalls(r.Partition)) && publish.Has(r.Published, r.Fallback) {
		r.Partition = r.Fallback
	}
	for _, source := range []publish.Source{r.Apps, r.Published} {
		if r.App == "" || source == nil {
			continue
		}
		own := r
		own.Published, own.Partition = source, tuning.ForApp(r.Partition, r.App)
		if selected, err := own.selected(); err == nil && (len(selected.Groups) > 0 || r.Tuning != "") || errors.Is(err, publish.ErrDamaged) {
			return own, false
		}
	}
	// The chooser turns itself off where there are GPUs.
	if r.PerCall && r.GPUs == "" {
		return r.preferringCalls(), true
	}
	return r, true
}

// preferringCalls leaves to the files a job that they tune as a whole, and the chooser only in part.
func (r Request) preferringCalls() Request {
	own := r
	own.Partition = tuning.ForCalls(r.Partition)
	switch selected, err := own.selected(); {
	case errors.Is(err, publish.ErrDamaged):
	case err != nil, len(selected.Groups) == 0 && r.Tuning == "":
		return r
	case selected.Answer.Basis == tuning.Partial:
		if files, err := r.selected(); err == nil && files.Answer.State == tuning.Tuned {
			return r
		}
	}
	return own
}

func (r Request) selected() (Selection, error) {
	index, err := r.Index()
	if err != nil {
		return Selection{}, err
	}
	return r.Select(index)
}

// Index returns the index of the launcher's library.
func (r Request) Index() (mpi.Index, error) {
	return publish.IndexFor(r.Published, r.Partition, r.Launcher)
}

// SettingsFrom is Settings for a library whose index is known.
func (r Request) SettingsFrom(index mpi.Index) (Settings, error) {
	selected, err := r.Select(index)
	if err != nil {
		return r.Untuned(err), err
	}
	clean := jobenv.Clean(r.Env)
	if r.GPUs != "" && !jobenv.IsOn(r.launch.within(r.Env), jobenv.HostBuffersVariable) {
		selected.Denied = append(selected.Denied, selected.withhold(r.GPUs)...)
	}
	variables, dropped := selected.reconcile(r.UserSettings(selected.Library, clean))
	env := jobenv.Tuned(clean, selected.Tuning, variables)
	change := jobenv.Diff(r.Env, env)
	change.Files = slices.DeleteFunc(selected.Files, func(file jobenv.File) bool {
		return !slices.ContainsFunc(variables, func(v tuning.Variable) bool { return tuning.FileOf(v.Value) == file.Path })
	})
	return Settings{
		Tuning: selected.Tuning, Library: index.Library.ID, Oversubscribed: selected.Oversubscribed, Answer: selected.Answer,
		Dropped: append(selected.Denied, dropped...), Change: change, Variables: variables, Env: env,
		Notes: selected.notes(), PerCall: tuning.IsForCalls(index.Partition),
	}, nil
}

// Adding returns settings with more variables, which come from a result with an id.
func (r Request) Adding(s Settings, id string, variables []tuning.Variable) Settings {
	if len(variables) > 0 {
		s.Tuning, s.Variables, s.Reason = cmp.Or(s.Tuning, id), slices.Concat(s.Variables, variables), ""
		s.Env = jobenv.Tuned(jobenv.Clean(r.Env), s.Tuning, s.Variables)
		change := jobenv.Diff(r.Env, s.Env)
		s.Set, s.Unset = change.Set, change.Unset
	}
	return s
}

// LayoutFor returns as much of the layout as is known.
func (r Request) LayoutFor(index mpi.Index) (tuning.Layout, error) {
	library, err := libraries.Open(index.Library)
	if err != nil {
		return tuning.Layout{}, err
	}
	return r.LayoutUnder(library), nil
}
