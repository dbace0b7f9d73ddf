package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

const release = "1.1.0"

type version struct {
	Version string `json:"version"`
	// Commit is empty in a build from outside a clone.
	Commit string `json:"commit,omitempty"`
	Go     string `json:"go"`
}

func currentVersion() version {
	v := version{Version: release, Go: runtime.Version()}
	if info, known := debug.ReadBuildInfo(); known {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				v.Commit = setting.Value
			}
		}
	}
	return v
}

func (v version) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %.12s", v.Version, v.Commit))
}

func newVersionCommand(a *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		// It loads no configuration, so that it works where that is broken.
		RunE: func(*cobra.Command, []string) error {
			return show(a, currentVersion(), func(v version) string { return "switchpoint " + v.String() + "\n" })
		},
	}
	a.jsonFlag(cmd)
	return cmd
}
