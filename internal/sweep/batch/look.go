package batch

import (
	"context"
	"fmt"
	"os"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
)

// Look prepares the sweep of a library here, under its set-up, and does other work instead.
func (d Dispatcher) Look(ctx context.Context, name string, work func(sweep.Job, sweep.Prepared) error) error {
	settings, library, err := d.Config.WithLibrary(name)
	if err != nil {
		return err
	}
	job := d.Job
	job.Config.Settings = settings
	if script := setUp(library); script != "" {
		output, err := proc.Output(ctx, d.Env, "bash", "-c", fmt.Sprintf("eval %s >&2; exec env -0", shellescape.Quote(script)))
		if err != nil {
			return fmt.Errorf("the setup or a module of %q failed: %w", name, err)
		}
		job.Env = strings.Split(strings.TrimSuffix(output, "\x00"), "\x00")
		// Tools and shared objects are found through this process's own paths.
		for _, variable := range []string{"PATH", "LD_LIBRARY_PATH"} {
			defer os.Setenv(variable, os.Getenv(variable))
			os.Setenv(variable, environ.Get(job.Env, variable))
		}
	}
	return job.Visit(ctx, func(p sweep.Prepared) error { return work(job, p) })
}
