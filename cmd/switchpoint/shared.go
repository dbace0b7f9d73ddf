package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"switchpoint/collectives"
	"switchpoint/internal/report/pages"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/environ"
	"switchpoint/store"
)

// A cli is what the commands share.
type cli struct {
	args, env      []string
	stdout, stderr io.Writer
	log            *logrus.Logger

	homeFlag, configFlag string
	tuningFlag           string
	appFlag              config.Name
	onlyFlag             serve.Only
	json, containerFlag  bool
	// started says that the command line was understood.
	started bool
	// failure is printed after an error, to fail whatever evaluates our output.
	failure string
	given   []givenFlag

	// The flags write here, and load then fills in the rest. Config is the
	// partition's, and site what is common to all.
	config, site config.Config
	configFiles  []string
	// configured is what the files alone say.
	configured config.Config
	home       site.Home
	published  publish.Dir
}

func newCLI(args, env []string, stdout, stderr io.Writer) *cli {
	log := logrus.New()
	log.SetOutput(stderr)
	log.SetFormatter(lineFormatter{})
	return &cli{args: args, env: env, stdout: stdout, stderr: stderr, log: log, config: config.Default()}
}

// lineFormatter writes log entries as a command's ordinary messages.
type lineFormatter struct{}

func (lineFormatter) Format(entry *logrus.Entry) ([]byte, error) {
	return []byte("switchpoint: " + entry.Message + "\n"), nil
}

func (a *cli) getenv(name string) string { return environ.Get(a.env, name) }

func (a *cli) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
}

func (a *cli) safety() collectives.Safety { return collectives.Safety(a.config.Safety) }

func (a *cli) namesPartition(flags *pflag.FlagSet) bool {
	return flags.Changed("partition") || a.getenv("SWITCHPOINT_PARTITION") != ""
}

func (a *cli) job() sweep.Job {
	return sweep.Job{Config: a.config, Home: a.home, Published: a.published, Env: a.env, Log: a.log}
}

// writing does some work on the history.
func (a *cli) writing(ctx context.Context, work func(site.Publisher) error) error {
	return a.withHistory(ctx, a.home.Open, work)
}

func (a *cli) withHistory(ctx context.Context, open func(context.Context) (*store.Store, error), work func(site.Publisher) error) error {
	if !a.home.HasHistory() && !a.home.HasMail() {
		return fmt.Errorf("there is no history in %s: run 'switchpoint sweep', or name another --home", a.home)
	}
	history, err := open(ctx)
	if err != nil {
		return err
	}
	defer history.Close()
	if err := a.home.Collect(ctx, history); err != nil {
		return err
	}
	return work(site.Publisher{History: history, Home: a.home, Published: a.published})
}

// reading does some work that the published directory is enough for, with the
// history too if it is this user's.
func (a *cli) reading(ctx context.Context, work func(site.Publisher) error) error {
	if a.home.OwnsHistory() || a.home.HasMail() && !a.home.HasHistory() {
		return a.withHistory(ctx, a.home.OpenToRead, work)
	}
	return work(site.Publisher{Home: a.home, Published: a.published})
}

// show prints a result, as JSON if that was asked for.
func show[T any](a *cli, result T, text func(T) string) error {
	if !a.json {
		_, err := io.WriteString(a.stdout, text(result))
		return err
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// showPage is show for a result that is laid out as a page.
func showPage[T any](a *cli, result T, layOut func(T) pages.Document) error {
	if a.json {
		return show(a, result, nil)
	}
	return pages.WriteText(a.stdout, layOut(result))
}
