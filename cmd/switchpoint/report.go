package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/report"
	"switchpoint/internal/report/pages"
	"switchpoint/internal/site"
	"switchpoint/internal/sys/usage"
)

func newReportCommand(a *cli) *cobra.Command {
	var library, name, output string
	cmd := &cobra.Command{
		Use:   "report [ID]",
		Short: "Show tuned against default, with the evidence",
		Long: `Report on what is current for a partition and library, or on the sweep or import
with an id from 'switchpoint history'. It measures nothing.`,
		Example: `  switchpoint report
  switchpoint report --partition batch --format html --output batch.html`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		if a.json {
			name = "json"
		}
		format, err := pages.ParseFormat(cmp.Or(name, strings.ToLower(filepath.Ext(output)), "text"))
		if err != nil {
			return usage.Mark(fmt.Errorf("%w with --format", err))
		}
		query := report.Query{
			ID: strings.Join(args, ""), Partition: string(a.config.Partition), Safety: a.safety(), Config: a.site,
			JobsSafety: collectives.Safety(a.configured.Safety), Library: library,
			NamesPartition: cmd.Flags().Changed("partition"), NamesLibrary: library != "" || cmd.Flags().Changed("mpirun"),
			Index: func(partition string) (mpi.Index, error) { return a.index(cmd, partition, library) },
		}
		return a.reading(cmd.Context(), func(publisher site.Publisher) error {
			gathered, err := report.Gather(cmd.Context(), publisher, query)
			if err != nil {
				return err
			}
			var page bytes.Buffer
			if err := format.Write(&page, gathered); err != nil {
				return err
			} else if output == "" {
				_, err := page.WriteTo(a.stdout)
				return err
			}
			return site.WithRemedy(os.WriteFile(output, page.Bytes(), 0o644))
		})
	})
	a.libraryFlags(cmd, &library)
	a.jsonFlag(cmd)
	cmd.Flags().Var(&a.config.Safety, "safety", "reproducible, strict or fast")
	cmd.Flags().StringVar(&name, "format", "", "text, markdown, html, csv or json (default: by the output's extension, or text)")
	cmd.Flags().StringVarP(&output, "output", "o", "", "file to write instead of stdout")
	return cmd
}
