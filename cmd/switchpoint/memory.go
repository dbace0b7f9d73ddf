package main

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"switchpoint/internal/cluster/memory"
	"switchpoint/internal/report/pages"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/node"
)

func newMemoryCommand(a *cli) *cobra.Command {
	var meter memory.Meter
	var size string
	cmd := &cobra.Command{
		Use:   "memory",
		Short: "Measure this node's memory, NUMA domains, OpenMP constructs and devices",
		Long:  "Measure the node that this runs on, which should be idle, and store the result for 'report'.",
		Example: `  switchpoint memory
  srun --partition batch --exclusive --nodes 1 switchpoint memory`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		if size != "" {
			bytes, err := units.ParseBytes(size)
			if meter.ArrayBytes = int64(bytes) &^ (1<<10 - 1); err != nil || bytes < 1<<20 {
				return usage.Mark(cmp.Or(err, errors.New("give a --size of 1MiB or more")))
			}
		}
		meter.Cache, meter.Env, meter.Log = a.home.Cache(), a.env, a.log
		host, _ := os.Hostname() // it only labels the survey
		survey := node.Survey{Format: node.Format, ID: tuning.NewID(time.Now()), Partition: string(a.config.Partition), Host: host, Created: time.Now().UTC()}
		if err := a.home.Create(); err != nil {
			return err
		} else if err := meter.Measure(cmd.Context(), &survey); err != nil {
			return err
		}
		return errors.Join(showPage(a, survey, pages.OfNode), a.keep(cmd.Context(), a.home.PostSurvey(survey)))
	})
	a.partitionFlag(cmd)
	a.jsonFlag(cmd)
	cmd.Flags().StringVar(&meter.Compiler, "cc", "clang", "C compiler with OpenMP")
	cmd.Flags().StringArrayVar(&meter.Flags, "cflag", nil, "a further flag for it")
	cmd.Flags().StringVar(&meter.Offload, "offload", "", `LLVM's target for the devices, or "host" (default: that of the node's GPUs)`)
	cmd.Flags().StringVar(&size, "size", "", "bytes of each of three arrays (default: 4 times the caches)")
	return cmd
}
