// Package intel tunes Intel MPI 2021 through its I_MPI_ADJUST_ variables, and the knobs of its
// shared memory. No variable was found that moves its eager limit.
package intel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/hydra"
	"switchpoint/internal/mpi/layers"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/tuning"
)

// Family names Intel MPI in descriptions and fingerprints.
const Family = "intelmpi"

// siteChoice, and then a variable's name, is a description's parameter for a
// collective that the default already chooses for.
const siteChoice = "site choice "

var (
	bannerVersion = regexp.MustCompile(`Intel\(R\) MPI Library.*Version (\d+)(\S*)`)
	highestPreset = regexp.MustCompile(`range: (\d+)-(\d+)`)
)

// A Library is one installed Intel MPI.
type Library struct {
	hydra.Launcher
	description mpi.Description
}

// New returns the library that Discover described.
func New(description mpi.Description) Library { return Library{description: description} }

func (l Library) Describe() mpi.Description { return l.description }

// Recognises reports whether the output of "mpirun --version" is Intel MPI's.
func Recognises(banner string) bool { return bannerVersion.MatchString(banner) }

// Discover describes the library whose launcher printed a recognised banner.
func Discover(ctx context.Context, tools mpi.Tools, banner string) (d mpi.Description, err error) {
	match, bin := bannerVersion.FindStringSubmatch(banner), filepath.Dir(tools.Launcher.Program)
	if match[1] != "2021" {
		return d, tools.Unsupported("Intel MPI "+match[1]+match[2], "Intel MPI 2021")
	}
	var objects []string
	for _, pattern := range []string{"lib/release/libmpi.so.12", "lib/libmpi.so.12", "lib/libfabric.so.1", "*/*/libfabric/lib/libfabric.so.1", "libfabric/lib/libfabric.so.1"} {
		found, _ := fs.Glob(os.DirFS(filepath.Dir(bin)), pattern) // the patterns are well formed
		for _, name := range found {
			objects = append(objects, filepath.Join(filepath.Dir(bin), name))
		}
	}
	if mpi.Main(objects) == "" {
		return d, fmt.Errorf("there is no libmpi.so.12 in the lib beside %s: give the real launcher's path with --mpirun", bin)
	}
	// Its mpirun is a script that takes any mpiexec.hydra on PATH, even MPICH's.
	launcher, err := mpi.FindLauncher(filepath.Join(bin, "mpiexec.hydra"))
	if err != nil {
		return d, err
	}
	if d.Identity, err = mpi.Identify(Family, match[1]+match[2], launcher, objects); err != nil {
		return d, err
	}
	d.Aliases = []string{filepath.Join(bin, "mpirun"), filepath.Join(bin, "mpiexec")}
	for _, op := range collectives.All() {
		presets, err := presetsOf(ctx, tools.Env, filepath.Join(bin, "impi_info"), op)
		if err != nil {
			return d, err
		}
		d.Algorithms = append(d.Algorithms, presets...)
		if value := environ.Get(tools.Env, adjust(op)); value != "" {
			d.Parameters = append(d.Parameters, tuning.Variable{Name: siteChoice + adjust(op), Value: value})
		}
	}
	return d, nil
}

func presetsOf(ctx context.Context, env []string, tool string, op collectives.Op) (presets []mpi.Algorithm, err error) {
	about, err := proc.Output(ctx, env, tool, "-v", adjust(op))
	match := highestPreset.FindStringSubmatch(about)
	if err != nil || match == nil {
		return nil, fmt.Errorf("%s does not list the presets of %s; check the installation: %w", tool, adjust(op), cmp.Or(err, errors.New(about)))
	}
	highest, _ := strconv.Atoi(match[2]) // the pattern admits only digits
	for id := 1; id <= highest; id++ {
		presets = append(presets, mpi.Algorithm{Op: op, Name: cmp.Or(classics[op][id], fmt.Sprint("preset_", id)), ID: id})
	}
	return presets, nil
}

// The runtime alone has no compiler, and the
// headers of MPICH, whose ABI it shares, then serve.
func (l Library) Compiler(ctx context.Context, tools mpi.Tools) (bench.Compiler, error) {
	object := mpi.Main(l.description.Paths())
	link := []string{object, "-Wl,-rpath," + filepath.Dir(object)}
	for _, name := range []string{tools.Mpicc, "mpicc.mpich"} {
		command, _ := proc.Output(ctx, tools.Env, name, "-show") // one that fails shows no headers
		for word := range strings.FieldsSeq(strings.ReplaceAll(command, `"`, "")) {
			header, _ := os.ReadFile(filepath.Join(strings.TrimPrefix(word, "-I"), "mpi.h"))
			if strings.HasPrefix(word, "-I") && bytes.Contains(header, []byte("MPICH_VERSION")) {
				return bench.Compiler{Path: "cc", Env: tools.Env, Flags: append(link, word)}, nil
			}
		}
	}
	// A site's own wrapper may not show its command. Its programs' linkage is checked.
	mpicc, err := tools.FindMpicc()
	return bench.Compiler{Path: mpicc, Env: tools.Env}, err
}

func (l Library) Command(placement cluster.Placement, folder string) ([]string, error) {
	var unpinned []tuning.Variable
	if placement.Unbound || placement.Oversubscribed {
		unpinned = []tuning.Variable{{Name: "I_MPI_PIN", Value: "off"}}
	}
	command, err := hydra.Command(l.description.Launcher, placement, folder, unpinned...)
	return append([]string{"sh", "-c", asMpirunWould, "sh"}, command...), err
}

// asMpirunWould has mpiexec.hydra start its proxies through Slurm in a job, and not through
// ssh. It also keeps the scheduler's counts from beating the host file's.
const asMpirunWould = `[ -z "$SLURM_JOB_ID" ] || [ -n "$I_MPI_HYDRA_BOOTSTRAP$I_MPI_HYDRA_BOOTSTRAP_EXEC" ] || export I_MPI_HYDRA_BOOTSTRAP=slurm
I_MPI_JOB_RESPECT_PROCESS_PLACEMENT=0 exec "$@"`

func (Library) UserSettings(env, args []string) []tuning.Variable {
	return hydra.UserSettings(append(ucx.UserAssignments(env), env...), args, append([]string{prefix}, layers.Prefixes...)...)
}

func (Library) EagerVariables() []string {
	return []string{"I_MPI_*EAGER_THRESHOLD", "UCX_RNDV_THRESH"}
}
