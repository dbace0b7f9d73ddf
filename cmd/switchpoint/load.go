package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/usage"
)

// A givenFlag is a flag as the user gave it, before loading overwrote its value.
type givenFlag struct{ name, value string }

// action makes a command's body run with the configuration loaded.
func (a *cli) action(body func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.started = true
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			// Setting a repeatable flag again would add to it, and none is in the configuration.
			if _, repeatable := flag.Value.(pflag.SliceValue); !repeatable {
				a.given = append(a.given, givenFlag{flag.Name, flag.Value.String()})
			}
		})
		if err := a.load(cmd.Flags()); err != nil {
			return usage.Mark(err)
		}
		return body(cmd, args)
	}
}

// load reads the files, and lays the environment and then the flags over them.
func (a *cli) load(flags *pflag.FlagSet) (err error) {
	if a.config, a.configFiles, err = config.Load(cmp.Or(a.configFlag, a.getenv("SWITCHPOINT_CONFIG")), a.getenv); err != nil {
		return err
	}
	if err := schedulers.Check(a.env); err != nil {
		return err
	}
	a.configured = a.config
	// Once to learn the partition, and again over that partition's own settings.
	if err := a.override(flags); err != nil {
		return err
	}
	// Hosts that are listed are not a queue's.
	if job := a.allocation(); job.Partition != "" && !a.namesPartition(flags) && (!job.IsQueue || a.config.Hostfile == "") {
		if err := a.config.Partition.Set(job.Partition); err != nil {
			return fmt.Errorf("the job's partition: %w", err)
		}
	}
	a.site, a.config = a.config, a.config.For(a.config.Partition)
	if err := a.override(flags); err != nil {
		return err
	}
	return a.locate()
}

// locate finds the home and the published directory. A site's home is for those
// who can write to it, and its users keep their own imports and comparisons.
func (a *cli) locate() error {
	named, own := cmp.Or(a.homeFlag, a.getenv("SWITCHPOINT_HOME")), config.DefaultHome(a.getenv)
	home, err := filepath.Abs(cmp.Or(named, string(a.config.Home), own))
	if err != nil {
		return err
	}
	published, err := filepath.Abs(cmp.Or(string(a.config.PublishDir), string(site.Home(home).Published())))
	if named == "" && a.config.Home != "" && site.Home(home).IsAnothers() {
		home = own
	}
	a.home, a.published = site.Home(home), publish.Dir(published)
	return err
}

func (a *cli) override(flags *pflag.FlagSet) error {
	for _, setting := range []struct {
		variable string
		value    pflag.Value
	}{
		{"SWITCHPOINT_PARTITION", &a.config.Partition},
		{"SWITCHPOINT_SAFETY", &a.config.Safety},
		{"SWITCHPOINT_PUBLISH_DIR", &a.config.PublishDir},
	} {
		if text := a.getenv(setting.variable); text != "" {
			if err := setting.value.Set(text); err != nil {
				return fmt.Errorf("%s: %w", setting.variable, err)
			}
		}
	}
	a.config.Server = cmp.Or(a.getenv("SWITCHPOINT_SERVER"), a.config.Server)
	for _, flag := range a.given {
		if err := flags.Set(flag.name, flag.value); err != nil {
			return err
		}
	}
	return nil
}
