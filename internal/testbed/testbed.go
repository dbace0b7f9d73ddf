// Package testbed gives tests real MPI libraries and hosts.
package testbed

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"switchpoint/internal/sys/proc"
)

// missing skips a test that cannot run here. Under CI it fails it.
func missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("cannot run: %s", why)
	}
	// A skip is silent without -v.
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		_, _ = terminal.WriteString("SKIPPED " + t.Name() + ": " + why + "\n")
		terminal.Close()
	}
	t.Skipf("cannot run: %s", why)
}

// NeedRoot is for tests that make namespaces or mounts.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		missing(t, "namespaces and mounts need root")
	}
}

// Full reports whether "make test-full" is running.
func Full() bool { return os.Getenv("SWITCHPOINT_TEST_FULL") != "" }

// NeedFull leaves a slow test to "make test-full".
func NeedFull(t testing.TB) {
	t.Helper()
	if !Full() {
		t.Skip("make test-full runs this")
	}
}

// Root returns the repository's root.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// A Library is an installed MPI.
type Library struct{ Mpirun, Mpicc string }

// OpenMPI4 returns the system's Open MPI 4.1.
func OpenMPI4(t testing.TB) Library {
	t.Helper()
	for _, suffix := range []string{".openmpi", ""} {
		if mpirun, err := exec.LookPath("mpirun" + suffix); err == nil {
			return Library{mpirun, filepath.Join(filepath.Dir(mpirun), "mpicc"+suffix)}
		}
	}
	missing(t, "Open MPI is not installed; 'make test' installs it")
	return Library{}
}

// OpenMPI5 returns the Open MPI 5.0 that "make test" installs.
func OpenMPI5(t testing.TB) Library {
	t.Helper()
	return fromConda(t, "openmpi5")
}

// MPICH4 returns the system's MPICH.
func MPICH4(t testing.TB) Library {
	t.Helper()
	Need(t, "mpirun.mpich", "mpicc.mpich")
	return Library{"mpirun.mpich", "mpicc.mpich"}
}

// MPICH5 returns the MPICH 5.0 that "make test" installs.
func MPICH5(t testing.TB) Library { return fromConda(t, "mpich5") }

func fromConda(t testing.TB, name string) Library {
	t.Helper()
	bin := Installed(t, name+"/bin")
	return Library{filepath.Join(bin, "mpirun"), filepath.Join(bin, "mpicc")}
}

// EachOfMPICHsFamily runs a test on MPICH 5, and under "make test-full" on MPICH 4
// and MVAPICH too. Under "make test-intel" it runs on Intel MPI alone.
func EachOfMPICHsFamily(t *testing.T, test func(*testing.T, Library)) {
	if Intel() {
		t.Run("intelmpi", func(t *testing.T) { test(t, fromConda(t, "intelmpi")) })
		return
	}
	t.Run("mpich5", func(t *testing.T) { test(t, MPICH5(t)) })
	if Full() {
		t.Run("mpich4", func(t *testing.T) { test(t, MPICH4(t)) })
		t.Run("mvapich", func(t *testing.T) { test(t, fromConda(t, "mvapich")) })
	}
}

// Intel reports whether "make test-intel" is running.
func Intel() bool { return os.Getenv("SWITCHPOINT_TEST_INTEL") != "" }

// Installed returns a path among what "make test" keeps in its own folder.
func Installed(t testing.TB, name string) string {
	t.Helper()
	tools := os.Getenv("SWITCHPOINT_TOOLS")
	if cache, err := os.UserCacheDir(); tools == "" && err == nil {
		tools = filepath.Join(cache, "switchpoint-dev")
	}
	path := filepath.Join(tools, name)
	if _, err := os.Stat(path); err != nil {
		missing(t, path+" is not there; 'make test' installs it, or says why it cannot")
	}
	return path
}

// Need is for tests that run other programs.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			missing(t, program+" is not installed; 'make test' installs it")
		}
	}
}

// EachLibrary runs a test on Open MPI 4.1, and in a full run on 5.0 too.
func EachLibrary(t *testing.T, test func(*testing.T, Library)) {
	t.Run("4.1", func(t *testing.T) { test(t, OpenMPI4(t)) })
	if Full() {
		t.Run("5.0", func(t *testing.T) { test(t, OpenMPI5(t)) })
	}
}

// Env returns an environment free of the tester's own settings. Naming the
// transports saves up to a second a launch of looking for others.
func Env(t testing.TB) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "SWITCHPOINT_CONFIG=" + os.DevNull, "SLURM_CONF=" + os.DevNull,
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_CC=cc",
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "MPICH_CC=cc", "UCX_TLS=self,sm", "I_MPI_FABRICS=shm",
	}
}

// Run runs a short command that must succeed, and returns its output.
func Run(t testing.TB, env []string, command ...string) string {
	t.Helper()
	output, err := proc.Output(t.Context(), env, command[0], command[1:]...)
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, output)
	}
	return output
}

// Hosts are network namespaces joined by links of limited speed.
type Hosts struct {
	Hostfile string
	// Prefix runs the command that follows it on the first host.
	Prefix []string
}

// NewHosts makes hosts h1 to hN for the length of a test.
func NewHosts(t testing.TB, count int, rate string) Hosts {
	t.Helper()
	return newHosts(t, func(script, folder string) { Run(t, nil, script, "up", strconv.Itoa(count), rate, folder) })
}

// NewGridEngine makes three hosts with a Grid Engine, whose queue all.q has 2 slots on each.
func NewGridEngine(t testing.TB) Hosts {
	t.Helper()
	env := append(os.Environ(), "GRIDENGINE="+Installed(t, "gridengine"))
	return newHosts(t, func(script, folder string) {
		Run(t, env, filepath.Join(filepath.Dir(script), "gridengine-bed"), "up", folder)
	})
}

func newHosts(t testing.TB, up func(script, folder string)) Hosts {
	t.Helper()
	NeedRoot(t)
	// Not the test's own folder, whose name may hold any character.
	folder, err := os.MkdirTemp("", "hosts")
	if err != nil {
		t.Fatal(err)
	}
	script := filepath.Join(Root(), "scripts", "net-bed")
	t.Cleanup(func() {
		if _, err := proc.Output(context.Background(), nil, script, "down", folder); err != nil {
			t.Error(err)
		}
		os.RemoveAll(folder)
	})
	up(script, folder)
	return Hosts{filepath.Join(folder, "hostfile"), []string{script, "run", folder}}
}

// WithGPU returns a prefix under which the command that follows it sees a GPU's device files. No driver is behind them.
func WithGPU(t testing.TB) []string {
	t.Helper()
	NeedRoot(t)
	const script = `mount -t tmpfs none "$0"; cd /dev; cp -a null zero random urandom "$0"; mkdir "$0/shm"; mount --bind shm "$0/shm"
		touch "$0/nvidiactl" "$0/nvidia0"; cd "$OLDPWD"; mount --rbind "$0" /dev; exec "$@"`
	return []string{"unshare", "--mount", "sh", "-ec", script, t.TempDir()}
}

// Seeded runs a package's tests with its property tests on a fixed seed, which
// -rapid.seed can still change.
func Seeded(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
