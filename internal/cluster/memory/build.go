package memory

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/sys/cc"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
)

//go:embed src
var sources embed.FS

// hostOffload stands for LLVM's devices that are the host itself.
const hostOffload = "host"

// gpus has LLVM's target for each driver's device file.
var gpus = [][2]string{{"/dev/nvidiactl", "nvptx64-nvidia-cuda"}, {"/dev/kfd", "amdgcn-amd-amdhsa"}}

// build returns the program, and notes why it has no device if it has none.
func (m *Meter) build(ctx context.Context) (program string, notes []string, err error) {
	if _, err := exec.LookPath(m.Compiler); err != nil {
		return "", nil, fmt.Errorf("%s is not installed: install clang and LLVM's OpenMP runtime (on Debian, clang and libomp-dev), or name another with --cc", m.Compiler)
	}
	files, errFiles := cc.Read(sources, "src")
	version, errVersion := proc.Output(ctx, m.Env, m.Compiler, "--version")
	machine, errMachine := proc.Output(ctx, m.Env, m.Compiler, "-dumpmachine")
	if err := cmp.Or(errFiles, errVersion, errMachine); err != nil {
		return "", nil, err
	}
	compile := func(flags ...string) (string, error) {
		compiler := cc.Compiler{Path: m.Compiler, Env: m.Env, Library: version}
		return compiler.Build(ctx, m.Cache, "switchpoint-memory", files, slices.Concat([]string{"-fopenmp"}, flags, m.Flags)...)
	}
	target, note := m.Offload, "No GPU was found. --offload names a target, and --offload host tries LLVM's devices on the host."
	for _, gpu := range gpus {
		if _, err := os.Stat(gpu[0]); err == nil {
			target = cmp.Or(target, gpu[1])
		}
	}
	if target == hostOffload {
		target, notes = strings.TrimSpace(machine), []string{"The devices are LLVM's on the host, not accelerators."}
	}
	if target != "" {
		// The runtime looks for its plugins only on the path.
		resources, _ := proc.Output(ctx, m.Env, m.Compiler, "-print-resource-dir") // a compiler without one fails next
		m.Env = environ.Set(m.Env, "LD_LIBRARY_PATH", environ.Before(m.Env, "LD_LIBRARY_PATH", filepath.Join(strings.TrimSpace(resources), "../..")))
		if program, err = compile("-fopenmp-targets=" + target); err == nil || m.Offload != "" {
			return program, notes, err
		}
		note = fmt.Sprintf("%s cannot build for this node's GPU. Give --offload %s to see why.", m.Compiler, target)
	}
	program, err = compile()
	return program, []string{note}, err
}
