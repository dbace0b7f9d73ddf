package main

import (
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"switchpoint/internal/app"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/report/pages"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/tuning/profile"
	"switchpoint/store"
)

// profiles returns an application's, newest first. Unless a partition is named,
// they are those of the one that it last ran on.
func (a *cli) profiles(cmd *cobra.Command, name string, filter store.Filter) (found []profile.Profile, err error) {
	if a.namesPartition(cmd.Flags()) || a.allocation().InJob {
		filter.Partition = string(a.config.Partition)
	}
	err = a.reading(cmd.Context(), func(publisher site.Publisher) error {
		if publisher.History != nil {
			found, err = publisher.History.Profiles(cmd.Context(), name, filter)
		}
		return err
	})
	if err == nil && len(found) == 0 {
		return nil, fmt.Errorf("there is no such profile of %q: see 'switchpoint app list', or run 'switchpoint app profile --name %s -- mpirun ...'", name, shellescape.Quote(name))
	} else if err != nil {
		return nil, err
	}
	partition := found[0].Partition
	return slices.DeleteFunc(found, func(p profile.Profile) bool { return p.Partition != partition }), nil
}

func newAppShowCommand(a *cli) *cobra.Command {
	var id string
	var html bool
	cmd := &cobra.Command{Use: "show NAME", Short: "Show an application's newest profile, and what tuning could gain", Args: cobra.ExactArgs(1)}
	cmd.RunE = a.action(func(cmd *cobra.Command, args []string) error {
		found, err := a.profiles(cmd, args[0], store.Filter{ID: id, Limit: 1})
		if err != nil {
			return err
		}
		a.config.Partition = config.Name(found[0].Partition)
		_, results, err := a.swept(found[0].Library)
		if err != nil {
			return err
		}
		profiled := pages.Profiled{Profile: found[0], Potential: app.PotentialOf(found[0], p2p.Of(results, a.safety()).Network)}
		if html && !a.json {
			return pages.WriteHTML(a.stdout, pages.OfProfile(profiled))
		}
		return showPage(a, profiled, pages.OfProfile)
	})
	a.partitionFlag(cmd)
	a.jsonFlag(cmd)
	cmd.Flags().StringVar(&id, "profile", "", "id of an earlier profile")
	cmd.Flags().BoolVar(&html, "html", false, "print a page with charts")
	return cmd
}

func newAppListCommand(a *cli) *cobra.Command {
	var partition string
	cmd := &cobra.Command{Use: "list", Short: "List the applications that have been profiled", Args: cobra.NoArgs}
	cmd.RunE = a.action(func(cmd *cobra.Command, _ []string) error {
		return a.reading(cmd.Context(), func(publisher site.Publisher) (err error) {
			var all []store.Application
			if publisher.History != nil {
				all, err = publisher.History.Applications(cmd.Context(), partition)
			}
			if err != nil {
				return err
			} else if len(all) == 0 && !a.json {
				a.log.Infof("no profiles in %s: run 'switchpoint app profile'", a.home)
				return nil
			}
			return show(a, append([]store.Application{}, all...), terminal.Applications)
		})
	})
	a.jsonFlag(cmd)
	cmd.Flags().StringVar(&partition, "partition", "", "list only this partition's")
	return cmd
}
