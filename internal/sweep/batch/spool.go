package batch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/jsonfile"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// spoolFormat is the version of a spool's files. A job may outlast an upgrade.
const spoolFormat = 1

// A spool is the folder through which a job and its follower talk, since only
// the follower may open the history. Each file appears whole or not at all.
type spool string

// The spool's files.
const (
	orderFile    = "order.json"
	scriptFile   = "job.sh"
	programFile  = "switchpoint"
	logFile      = "log"
	findingsFile = "findings.json"
	stepFile     = "step.json"
	launchFolder = "launches"
	outcomeFile  = "outcome.json"
	exitedFile   = "exited"
)

// An order says what a job is to measure.
type order struct {
	Format     int
	Sweep      string
	Partition  config.Name
	Settings   config.Settings
	Library    config.Library
	Home       site.Home
	Published  publish.Dir
	Exhaustive bool
	Extend     bool `json:",omitempty"`
	Shortlist  collectives.Rules
	// Rehearsal has it stop before it measures.
	Rehearsal bool `json:",omitempty"`
	// Baseline, if the job finds it unchanged, lets it recheck instead of sweeping.
	Baseline baseline
	// Demand is learned before a job is submitted, so that no nodes wait for the accounting.
	Demand demand.Record `json:",omitzero"`
}

// A baseline is what a sweep found on its nodes.
type baseline struct{ Library, Processor string }

// findings are what a job learned before it measured.
type findings struct {
	Setup   sweep.Setup
	Library mpi.Description
	Nodes   []store.Node
	// Chooser was built on the job's nodes, if the sweep is per call.
	Chooser chooser.Binaries `json:",omitzero"`
}

func (f findings) baseline() baseline { return baseline{f.Library.ID, f.Nodes[0].Processor} }

// An outcome is a tuning or a rehearsal, or why there is none.
type outcome struct {
	Tuning    tuning.Tuning
	Rehearsal Rehearsal `json:",omitzero"`
	Error     string
	BadInput  bool
}

func (s spool) path(name string) string { return filepath.Join(string(s), name) }

// hasEnded reports whether the job came to an end of its own. Listing the folder makes NFS look at it afresh.
func (s spool) hasEnded() bool {
	entries, _ := os.ReadDir(string(s)) // then it left nothing
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == outcomeFile || e.Name() == exitedFile })
}

// get reads a file, and reports whether it was there.
func get[T any](s spool, name string) (value T, found bool, err error) {
	if err = jsonfile.Read(s.path(name), &value); errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	}
	return value, err == nil, err
}

func launchName(number int) string { return filepath.Join(launchFolder, fmt.Sprint(number, ".json")) }

// launches gives the launches to use, in the order they were made.
func (s spool) launches(use func(store.Launch) error) error {
	for number := 0; ; number++ {
		launch, found, err := get[store.Launch](s, launchName(number))
		if !found {
			return err
		}
		if err := use(launch); err != nil {
			return err
		}
	}
}
