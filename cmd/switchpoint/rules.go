package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/mpi/trial"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/sys/textfile"
	"switchpoint/internal/sys/usage"
)

const maxRulesBytes = 4 << 20

type rulesResult struct {
	File     string        `json:"file"`
	OK       bool          `json:"ok"`
	Findings []mpi.Finding `json:"findings"`
	// Started says that the library was started with the file, and NotStarted why it was not.
	Started    bool   `json:"started"`
	NotStarted string `json:"not_started,omitempty"`
}

func newRulesCommand(a *cli) *cobra.Command {
	check := &cobra.Command{
		Use:   "check FILE",
		Short: "Check that the library will read a rules file as its writer meant",
		Long: `Check a rules file from any source: coll/tuned's for Open MPI, a JSON selection
file for MPICH or MVAPICH, or lines of I_MPI_ADJUST_ settings for Intel MPI. With
no library installed it is taken for Open MPI's. An installed one is then started
with the file, on two ranks. Errors exit with 1. Unsafe algorithms are warnings,
unless --safety names a level that forbids them.`,
		Args: cobra.ExactArgs(1),
	}
	check.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		// The library does not decode the file either.
		file, err := textfile.OpenRaw(args[0], maxRulesBytes)
		if err != nil {
			return usage.Mark(err)
		}
		defer file.Close()
		text, err := io.ReadAll(file)
		if err != nil {
			return usage.Mark(err)
		}
		result, err := a.checkRules(cmd.Context(), string(text), cmd.Flags().Changed("safety"))
		if result.File = args[0]; err != nil {
			return err
		}
		if err := show(a, result, rulesResult.String); err != nil || result.OK {
			return err
		}
		return fmt.Errorf("%s has errors", args[0])
	})
	a.jsonFlag(check)
	check.Flags().StringVar(&a.config.Mpirun, "mpirun", "", "launcher of the MPI library (default: mpirun on PATH)")
	check.Flags().Var(&a.config.Safety, "safety", "make it an error to break this level's promise")
	return group("rules", "Work with rules files", check)
}

// checkRules reads rules as the named library would, or the usual one, or none in particular.
func (a *cli) checkRules(ctx context.Context, text string, enforce bool) (r rulesResult, err error) {
	var library libraries.Library
	tools, err := libraries.FindTools(a.config.Mpirun, "", jobenv.Disabled(a.env))
	if err == nil {
		library, err = libraries.Discover(ctx, tools)
	}
	if err != nil && a.config.Mpirun != "" {
		return r, err
	} else if err != nil {
		library, r.NotStarted = libraries.ForRules(), "none is installed."
	}
	isSound := func() bool {
		return !slices.ContainsFunc(r.Findings, func(f mpi.Finding) bool { return f.Severity == mpi.Fault })
	}
	if r.Findings = mpi.Under(library.CheckRules(text), a.safety(), enforce); err == nil && isSound() {
		found, err := trial.Start(ctx, library, tools, text)
		if r.Findings, r.Started = append(r.Findings, found...), err == nil; err != nil {
			r.NotStarted = err.Error()
		}
	}
	r.OK = isSound()
	return r, nil
}

func (r rulesResult) String() string {
	var text strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&text, "%s:%d: %s: %s. The library %s.\n", r.File, f.Line, f.Severity, f.Problem, f.Effect)
	}
	if r.OK && r.Started {
		fmt.Fprintf(&text, "%s: the library will read it as written. Two ranks have run with it.\n", r.File)
	} else if r.OK {
		fmt.Fprintf(&text, "%s: the library will read it as written. It was not started with the file: %s\n", r.File, r.NotStarted)
	}
	return text.String()
}
