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
	"switchpoint/internal/sys/textfile"
	"switchpoint/internal/sys/usage"
)

const maxRulesBytes = 4 << 20

type rulesResult struct {
	File     string        `json:"file"`
	OK       bool          `json:"ok"`
	Findings []mpi.Finding `json:"findings"`
}

func newRulesCommand(a *cli) *cobra.Command {
	check := &cobra.Command{
		Use:   "check FILE",
		Short: "Check that the library will read a rules file as its writer meant",
		Long: `Check a rules file from any source: coll/tuned's for Open MPI, a JSON selection
file for MPICH or MVAPICH, or lines of I_MPI_ADJUST_ settings for Intel MPI. With
no library installed it is taken for Open MPI's. Errors exit with 1. Unsafe algorithms are warnings, unless --safety
names a level that forbids them.`,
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
		library, err := a.rulesLibrary(cmd.Context())
		if err != nil {
			return err
		}
		result := rulesResult{File: args[0], Findings: mpi.Under(library.CheckRules(string(text)), a.safety(), cmd.Flags().Changed("safety"))}
		result.OK = !slices.ContainsFunc(result.Findings, func(f mpi.Finding) bool { return f.Severity == mpi.Fault })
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

// rulesLibrary returns the library that was named, or the usual one, or none in particular.
func (a *cli) rulesLibrary(ctx context.Context) (mpi.Vetter, error) {
	library, err := libraries.Behind(ctx, a.config.Mpirun, a.env)
	if err != nil && a.config.Mpirun == "" {
		library, err = libraries.ForRules(), nil
	}
	return library, err
}

func (r rulesResult) String() string {
	var text strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&text, "%s:%d: %s: %s. The library %s.\n", r.File, f.Line, f.Severity, f.Problem, f.Effect)
	}
	if r.OK {
		fmt.Fprintf(&text, "%s: the library will read it as written.\n", r.File)
	}
	return text.String()
}
