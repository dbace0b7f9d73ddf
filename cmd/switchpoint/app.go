package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"switchpoint/collectives"
	"switchpoint/internal/config"
	"switchpoint/internal/fetch"
	"switchpoint/internal/launch"
	"switchpoint/internal/publish"
	"switchpoint/internal/sweeps"
	"switchpoint/internal/tuning"
	"switchpoint/internal/usage"
)

// An app is what the commands share.
type app struct {
	env            []string
	stdout, stderr io.Writer
	log            *logrus.Logger

	homeFlag, configFlag string
	json                 bool
	// started says that the command line was understood.
	started bool
	// failEval asks that an error also fail the shell's eval of our output.
	failEval bool

	// The flags write here, and load then fills in the rest.
	config      config.Config
	configFiles []string
	home        sweeps.Home
	published   publish.Dir
}

func newApp(env []string, stdout, stderr io.Writer) *app {
	log := logrus.New()
	log.SetOutput(stderr)
	log.SetFormatter(lineFormatter{})
	return &app{env: env, stdout: stdout, stderr: stderr, log: log, config: config.Default()}
}

// lineFormatter writes log entries as a command's ordinary messages.
type lineFormatter struct{}

func (lineFormatter) Format(entry *logrus.Entry) ([]byte, error) {
	return []byte("switchpoint: " + entry.Message + "\n"), nil
}

func (a *app) getenv(name string) string {
	for _, entry := range slices.Backward(a.env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// selectors adds the flags that say which tuning a command is about.
func (a *app) selectors(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(&a.config.Partition, "partition", "set of like nodes; within a Slurm job, the job's")
	flags.StringVar(&a.config.Mpirun, "mpirun", "", "launcher of the MPI library (default: mpirun on PATH)")
	flags.StringVar(&a.config.Mpicc, "mpicc", "", "compiler of the MPI library (default: beside --mpirun, or on PATH)")
	flags.Var(&a.config.Ranks, "ranks", "number of ranks; sweep takes a list")
	flags.Var(&a.config.PPN, "ppn", "ranks per node; sweep takes a list")
	flags.Var(&a.config.Safety, "safety", "reproducible, strict or fast")
}

func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
}

// action makes a command's body run with the configuration loaded.
func (a *app) action(body func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.started = true
		if err := a.load(cmd.Flags()); err != nil {
			return usage.Mark(err)
		}
		return body(cmd, args)
	}
}

// load reads the files, and lays the environment and then the flags over them.
func (a *app) load(flags *pflag.FlagSet) (err error) {
	var given []struct{ name, value string }
	flags.Visit(func(flag *pflag.Flag) {
		given = append(given, struct{ name, value string }{flag.Name, flag.Value.String()})
	})
	if a.config, a.configFiles, err = config.Load(cmp.Or(a.configFlag, a.getenv("SWITCHPOINT_CONFIG")), a.getenv); err != nil {
		return err
	}
	for _, setting := range []struct {
		variable string
		value    pflag.Value
	}{
		{"SLURM_JOB_PARTITION", &a.config.Partition},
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
	for _, flag := range given {
		if err := flags.Set(flag.name, flag.value); err != nil {
			return err
		}
	}
	home, err := filepath.Abs(cmp.Or(a.homeFlag, a.getenv("SWITCHPOINT_HOME"), config.DefaultHome(a.getenv)))
	if err != nil {
		return err
	}
	a.home = sweeps.Home(home)
	published, err := filepath.Abs(cmp.Or(string(a.config.PublishDir), string(a.home.Published())))
	a.published = publish.Dir(published)
	return err
}

func (a *app) safety() collectives.Safety { return collectives.Safety(a.config.Safety) }

func (a *app) job() sweeps.Job {
	return sweeps.Job{Config: a.config, Home: a.home, Published: a.published, Env: a.env, Log: a.log}
}

// request returns the question that the selectors put. The configuration's
// ranks and ppn are for sweeping, and say nothing of this job.
func (a *app) request(cmd *cobra.Command) (fetch.Request, error) {
	var layout tuning.Layout
	for _, selector := range []struct {
		flag   string
		counts config.Counts
		into   *int
	}{{"ranks", a.config.Ranks, &layout.Ranks}, {"ppn", a.config.PPN, &layout.PPN}} {
		if !cmd.Flags().Changed(selector.flag) {
			continue
		}
		if len(selector.counts) > 1 {
			return fetch.Request{}, usage.Mark(errors.New("--" + selector.flag + " takes one number here; only sweep takes a list"))
		}
		*selector.into = selector.counts[0]
	}
	return fetch.Request{
		Published: a.published, Partition: string(a.config.Partition), Launcher: a.config.Mpirun, Safety: a.safety(),
		Layout: layout, JobLayout: launch.JobLayout(a.getenv), InJob: a.getenv("SLURM_JOB_ID") != "", Env: a.env,
	}, nil
}

// show prints a result, as JSON if that was asked for.
func show[T any](a *app, result T, text func(T) string) error {
	if !a.json {
		_, err := io.WriteString(a.stdout, text(result))
		return err
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}
