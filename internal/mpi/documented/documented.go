// Package documented tunes the libraries that this project has never run: Cray MPICH and MVAPICH2.
// They get no rules, only the variables that their manuals describe. Nothing can read those back,
// so a setting is published only because the sweep has seen it gain.
package documented

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"switchpoint/bench"
	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/hydra"
	"switchpoint/internal/mpi/layers"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/tuning"
)

// The families' names in descriptions and fingerprints.
const (
	Cray     = "craympich"
	MVAPICH2 = "mvapich2"
)

var mvapichVersion = regexp.MustCompile(`(?m)^MVAPICH2\S* Version:\s*(\S+)`)

// A Library is one installed Cray MPICH or MVAPICH2.
type Library struct {
	hydra.Launcher
	description mpi.Description
}

// New returns the library that was discovered.
func New(description mpi.Description) Library {
	return Library{hydra.Launcher{Path: description.Program}, description}
}

func (l Library) Describe() mpi.Description { return l.description }

// IsCrays reports whether a launcher is among the programs of the Cray MPICH that is loaded.
func IsCrays(tools mpi.Tools) bool {
	folder := environ.Get(tools.Env, mpi.CrayVariable)
	return folder != "" && filepath.Dir(tools.Launcher.Path) == filepath.Join(folder, "bin")
}

// DiscoverCray describes the Cray MPICH that is loaded.
func DiscoverCray(ctx context.Context, tools mpi.Tools) (mpi.Description, error) {
	folder, version := environ.Get(tools.Env, mpi.CrayVariable), environ.Get(tools.Env, "CRAY_MPICH_VERSION")
	// Each compiler's build has the library under a name of its own, and this link to it.
	object, err := filepath.EvalSymlinks(filepath.Join(folder, "lib", "libmpich.so"))
	if err != nil || version == "" {
		return mpi.Description{}, errors.Join(errors.New("the cray-mpich module is not loaded whole: load it again"), err)
	}
	return describe(ctx, tools, Cray, version, object, object)
}

// RecognisesMVAPICH2 reports whether the output of "mpirun --version" or "mpichversion" may be its.
func RecognisesMVAPICH2(banner string) bool {
	return hydra.Version(banner) != "" || mvapichVersion.MatchString(banner)
}

// DiscoverMVAPICH2 describes the library whose launcher printed a recognised banner, if it is that.
func DiscoverMVAPICH2(ctx context.Context, tools mpi.Tools, banner string) (mpi.Description, error) {
	tool, _ := tools.Launcher.Sibling("mpichversion")
	about, err := proc.Output(ctx, tools.Env, tool)
	match := mvapichVersion.FindStringSubmatch(about)
	if match == nil {
		return mpi.Description{}, errors.Join(errors.New("it is not MVAPICH2"), err)
	}
	d, err := describe(ctx, tools, MVAPICH2, match[1], tool)
	d.LauncherVersion = hydra.Version(banner)
	return d, err
}

// describe fingerprints a library by the stack that a file links, and by some more.
func describe(ctx context.Context, tools mpi.Tools, family, version, linking string, more ...string) (d mpi.Description, err error) {
	objects, err := mpi.LinkedStack(ctx, tools.Env, linking)
	if objects = append(more, objects...); err != nil {
		return d, err
	} else if mpi.Main(objects) == "" {
		return d, tools.Unsupported(fmt.Sprint("a static build of ", family, " ", version), "one with a shared library")
	}
	d.Identity, err = mpi.Identify(family, version, tools.Launcher, objects)
	d.Untested = true
	return d, err
}

func (l Library) Compiler(_ context.Context, tools mpi.Tools) (bench.Compiler, error) {
	if l.description.Family == Cray && tools.Mpicc == "mpicc" {
		tools.Mpicc = l.description.Launcher
	}
	mpicc, err := tools.FindMpicc()
	return bench.Compiler{Path: mpicc, Env: tools.Env, Flags: []string{"-Wl,-rpath," + filepath.Dir(mpi.Main(l.description.Paths()))}}, err
}

// MVAPICH2 binds its ranks itself.
func (l Library) Command(placement cluster.Placement, folder string) ([]string, error) {
	var unbound []tuning.Variable
	if placement.Unbound || placement.Oversubscribed {
		unbound = []tuning.Variable{{Name: "MV2_ENABLE_AFFINITY", Value: "0"}}
	}
	return hydra.Command(l.description.Launcher, placement, folder, unbound...)
}

func (Library) UserSettings(env, args []string) []tuning.Variable {
	return hydra.UserSettings(env, args, append([]string{"MPICH_", "MV2_"}, layers.Prefixes...)...)
}
