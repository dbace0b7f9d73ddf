// Package mpich tunes MPICH 4 and 5 and MVAPICH 4 on the ch4 device: the JSON
// trees that select algorithms, and the eager limits of shared memory and UCX.
package mpich

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/hydra"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/sys/cc"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/tuning"
)

// Families name the libraries in descriptions and fingerprints.
var Families = []string{"mpich", "mvapich"}

const prefix = "MPIR_CVAR_"

var (
	versionLine = regexp.MustCompile(`(?m)^(MPICH|MVAPICH) Version:\s*(\d+\.\d+)(\S*)`)
	deviceLine  = regexp.MustCompile(`(?m)^\w+ Device:\s*(\S+)`)
	// supported are the series whose selection files have the known format.
	supported    = []string{"MPICH 4.0", "MPICH 4.1", "MPICH 4.2", "MPICH 4.3", "MPICH 5.0", "MVAPICH 4.0", "MVAPICH 4.1"}
	keptVariable = regexp.MustCompile(`_(CELL_SIZE|CMA_P2P_THRESHOLD|CMA_ENABLE|PACK_BUFFER_SIZE|PROGRESS_THROTTLE)$`)
	listedName   = regexp.MustCompile(`(\w+) +- `)

	//go:embed src/variables.c
	variablesSource string
)

// A Library is one installed MPICH or MVAPICH.
type Library struct {
	hydra.Launcher
	description mpi.Description
	// trees returns the built-in trees by their layers' files. Publishing deploys
	// hundreds of times, and reading them takes longer than all the rest.
	trees func() map[string]tree
}

// New returns the library that Discover described.
func New(description mpi.Description) Library {
	launcher := hydra.Launcher{Path: description.Program}
	return Library{Launcher: launcher, description: description, trees: sync.OnceValue(func() map[string]tree {
		trees := map[string]tree{}
		for _, layer := range treeLayers {
			trees[layer.file] = parseTree(description.Parameter(layer.file))
		}
		return trees
	})}
}

func (l Library) Describe() mpi.Description { return l.description }

// Tool tells the version of a build that has no launcher.
const Tool = "mpichversion"

// Recognises reports whether the output of "mpirun --version" is Hydra's, or that of Tool.
func Recognises(banner string) bool {
	return hydra.Version(banner) != "" || versionLine.MatchString(banner)
}

// Discover describes the library whose launcher printed a recognised banner.
func Discover(ctx context.Context, tools mpi.Tools, banner string) (d mpi.Description, err error) {
	if d.Identity, err = identify(ctx, tools); err != nil {
		return d, err
	}
	d.LauncherVersion = hydra.Version(banner)
	variables, err := Library{description: d}.readVariables(ctx, tools)
	if err != nil {
		return d, err
	}
	object, err := mpi.Constants(mpi.Main(d.Paths()))
	if err != nil {
		return d, err
	}
	d.Parameters = append(builtInTrees(object), ucx.Describe(d.Paths())...)
	for _, setting := range (Library{}).UserSettings(tools.Env, nil) {
		if slices.ContainsFunc(rulesPremises, func(pattern string) bool { matches, _ := path.Match(pattern, setting.Name); return matches }) {
			d.Parameters = append(d.Parameters, tuning.Variable{Name: siteChoice, Value: setting.String()})
		}
	}
	leaves := stringsIn(object, treeLayers[0].leafPrefix)
	for record := range strings.SplitSeq(variables, "\x00") {
		if fields := strings.SplitN(strings.TrimPrefix(record, prefix), " ", 3); len(fields) == 3 {
			d.Algorithms = append(d.Algorithms, algorithmsOf(fields[0], fields[2], leaves)...)
			if keptVariable.MatchString(fields[0]) {
				d.Parameters = append(d.Parameters, tuning.Variable{Name: fields[0], Value: fields[1]})
			}
		}
	}
	if len(d.Algorithms) == 0 {
		return d, tools.Unsupported("a build of "+d.ID+" that lists no algorithms through MPI_T", "another")
	}
	return d, nil
}

func identify(ctx context.Context, tools mpi.Tools) (mpi.Identity, error) {
	tool, ok := tools.Launcher.Sibling(Tool)
	if !ok {
		return mpi.Identity{}, fmt.Errorf("there is no mpichversion beside %s, so its library is unknown: give the real launcher's path with --mpirun", tools.Launcher.Path)
	}
	about, err := proc.Output(ctx, tools.Env, tool)
	if err != nil {
		return mpi.Identity{}, err
	}
	version, device := versionLine.FindStringSubmatch(about), deviceLine.FindStringSubmatch(about)
	if version == nil || !slices.Contains(supported, version[1]+" "+version[2]) {
		firstLine, _, _ := strings.Cut(about, "\n")
		return mpi.Identity{}, tools.Unsupported(strings.Join(strings.Fields(strings.Replace(firstLine, " Version:", " ", 1)), " "), strings.Join(supported, ", "))
	} else if device != nil && !strings.HasPrefix(device[1], "ch4") {
		return mpi.Identity{}, tools.Unsupported(version[1]+" on the "+device[1]+" device", "a build on ch4")
	}
	objects, err := mpi.LinkedStack(ctx, tools.Env, tool)
	if err != nil {
		return mpi.Identity{}, err
	} else if mpi.Main(objects) == "" {
		return mpi.Identity{}, tools.Unsupported("a static build of "+version[1], "one with a shared library")
	}
	return mpi.Identify(strings.ToLower(version[1]), version[2]+version[3], tools.Launcher, slices.Concat(objects, []string{siteFile}, ucx.SiteFiles(objects)))
}

// readVariables builds and runs src/variables.c. It starts no ranks.
func (l Library) readVariables(ctx context.Context, tools mpi.Tools) (string, error) {
	compiler, err := l.Compiler(ctx, tools)
	if err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp("", "switchpoint-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(folder)
	program, err := compiler.Build(ctx, folder, "variables", []cc.File{{Name: "variables.c", Text: variablesSource}})
	if err != nil {
		return "", err
	}
	if err := tools.CheckLinkage(ctx, l.description.Identity, program); err != nil {
		return "", err
	}
	return proc.Output(ctx, tools.Env, program)
}

// algorithmsOf returns those that a variable's description lists, numbered by
// their place, less any that the library has no leaf for.
func algorithmsOf(variable, description string, leaves []string) (algorithms []mpi.Algorithm) {
	name, selects := strings.CutSuffix(variable, "_INTRA_ALGORITHM")
	op, err := collectives.ParseOp(strings.ToLower(name))
	if !selects || err != nil {
		return nil
	}
	for id, match := range listedName.FindAllStringSubmatch(description, -1) {
		// In 4.0 no line break parts a name from the word before it.
		for name := match[1]; name != "" && name[0] != '_'; name = name[1:] {
			if slices.Contains(leaves, leafKey(op, name)) {
				algorithms = append(algorithms, mpi.Algorithm{Op: op, Name: name, ID: id})
				break
			}
		}
	}
	return algorithms
}

// stringsIn returns an object's C strings from where they have some start.
func stringsIn(object []byte, start string) (found []string) {
	for _, rest := range bytes.Split(object, []byte(start))[1:] {
		text, _, _ := bytes.Cut(rest, []byte{0})
		found = append(found, start+string(text))
	}
	return found
}

// builtInTrees finds the default selection, which the library holds as text.
func builtInTrees(object []byte) (trees []tuning.Variable) {
	for _, text := range stringsIn(object, `{"collective=`) {
		for _, layer := range treeLayers {
			if strings.Contains(text, layer.leafPrefix) {
				trees = append(trees, tuning.Variable{Name: layer.file, Value: text})
			}
		}
	}
	return trees
}

func (l Library) Compiler(ctx context.Context, tools mpi.Tools) (bench.Compiler, error) {
	mpicc, err := tools.FindMpicc()
	if err != nil {
		return bench.Compiler{}, err
	}
	command, err := proc.Output(ctx, tools.Env, mpicc, "-show")
	// Some wrappers give programs no run path.
	folder := filepath.Dir(mpi.Main(l.description.Paths()))
	return bench.Compiler{Path: mpicc, Env: tools.EnvFor(command, "MPICH_CC"), Flags: []string{"-Wl,-rpath," + folder}}, err
}
