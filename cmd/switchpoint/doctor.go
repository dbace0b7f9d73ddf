package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"switchpoint/internal/admin/doctor"
)

func newDoctorCommand(a *cli) *cobra.Command {
	var options doctor.Options
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the MPI library, the history and the published tuning",
		Long:  "Check the MPI library, the history and the published tuning. Inside a job,\ncheck instead that every node sees the same variables and files.",
		Args:  cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		request, err := a.request(cmd)
		if err != nil {
			return err
		}
		files := cmp.Or(strings.Join(a.configFiles, ", "), "no file, so the defaults")
		findings := append([]doctor.Finding{{Check: "config", Status: doctor.OK, Detail: files}},
			doctor.Examine(cmd.Context(), a.job(), request, options)...)
		if err := show(a, findings, findingsText); err != nil {
			return err
		}
		if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == doctor.Failed }) {
			return errors.New("some checks failed")
		}
		return nil
	})
	a.selectors(cmd)
	a.jsonFlag(cmd)
	cmd.Flags().Var(&a.config.Hostfile, "hostfile", "hosts to check (default: this machine)")
	cmd.Flags().BoolVar(&options.Job, "job", false, "submit a short job that tries the modules, launcher, home, limits and fabric")
	cmd.Flags().BoolVar(&options.Repair, "repair", false, "restore the published files from the history")
	return cmd
}

func findingsText(findings []doctor.Finding) string {
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "%-8s %-10s %s\n", f.Status, f.Check, f.Detail)
	}
	return text.String()
}
