// Package e2e_test runs the built program on real MPI libraries.
package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/testbed"
	"switchpoint/internal/testbed/madeup"
	"switchpoint/internal/tuning"
)

// program is the switchpoint under test, and cache the benchmarks that all tests share.
var program, cache string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "e2e")
	if err == nil {
		program, cache = filepath.Join(folder, "switchpoint"), filepath.Join(folder, "cache")
		err = errors.Join(os.Mkdir(cache, 0o755), os.Chmod(folder, 0o755))
	}
	if err == nil {
		err = buildProgram()
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	defer os.RemoveAll(folder)
	m.Run()
}

func buildProgram() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	cmd := proc.Command(ctx, nil, "go", "build", "-race", "-o", program, "../cmd/switchpoint")
	cmd.Stderr = os.Stderr
	return proc.Run(cmd)
}

// A user has a library, an environment and a home.
type user struct {
	*testing.T
	library testbed.Library
	home    string
	env     []string
	prefix  []string
	// partition is the one that publish is for.
	partition string
}

func newUser(t *testing.T, library testbed.Library) *user {
	t.Helper()
	// Spaces and quotes must stay text in every file and variable.
	u := &user{T: t, library: library, partition: "local", home: filepath.Join(t.TempDir(), "it's my $home")}
	// Other users read what is published there.
	if err := errors.Join(os.Mkdir(u.home, 0o755), os.Chmod(filepath.Join(u.home, "..", ".."), 0o755)); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(cache, filepath.Join(u.home, "cache")); err != nil {
		t.Fatal(err)
	}
	u.env = append(testbed.Env(t), "SWITCHPOINT_HOME="+u.home, "GORACE=atexit_sleep_ms=0",
		"PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"))
	return u
}

// onHosts moves the user to the first of some hosts.
func (u *user) onHosts(count int, rate string) string {
	hosts := testbed.NewHosts(u.T, count, rate)
	u.prefix, u.env = hosts.Prefix, append(u.env, "OMPI_MCA_btl=self,vader,tcp")
	return hosts.Hostfile
}

type process struct {
	*exec.Cmd
	stdout, stderr transcript
}

// A transcript can be read while its process writes.
type transcript struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.String()
}

// start starts a process that is killed when the test ends.
func (u *user) start(p *process) *process {
	u.Helper()
	if err := p.Start(); err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() {
		if _ = p.Wait(); u.Failed() {
			u.Logf("%v:\n%s", p.Args, &p.stderr)
		}
	})
	return p
}

// write makes a file in the user's home.
func (u *user) write(name, content string) string {
	u.Helper()
	path := filepath.Join(u.home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		u.Fatal(err)
	}
	return path
}

func (u *user) configure(text string) {
	u.env = append(u.env, "SWITCHPOINT_CONFIG="+u.write("config.toml", text))
}

// shipped returns a file of the repository, made to name the program under test.
func (u *user) shipped(name string) string {
	u.Helper()
	text, err := os.ReadFile(filepath.Join(testbed.Root(), name))
	if err != nil {
		u.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "/usr/local/bin/switchpoint", program)
}

func (u *user) command(args ...string) *process {
	ctx, cancel := context.WithTimeout(u.Context(), 5*time.Minute)
	u.Cleanup(cancel)
	args = slices.Concat(u.prefix, args)
	p := &process{Cmd: proc.Command(ctx, u.env, args[0], args[1:]...)}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

func (u *user) switchpoint(command string, args ...string) *process {
	if command != "history" {
		args = append([]string{"--mpirun", u.library.Mpirun}, args...)
	}
	return u.command(append([]string{program, command}, args...)...)
}

// expect runs a process that must end with a code, and returns its output.
func (u *user) expect(code int, p *process) string {
	u.Helper()
	if p.Process == nil {
		_ = proc.Run(p.Cmd) // the exit code tells
	} else {
		_ = p.Wait()
	}
	if got := p.ProcessState.ExitCode(); got != code {
		u.Fatalf("%v: exit code %d, want %d\n%s%s", p.Args, got, code, &p.stdout, &p.stderr)
	}
	return p.stdout.String()
}

func (u *user) expectError(code int, p *process, text string) {
	u.Helper()
	if u.expect(code, p); !strings.Contains(p.stderr.String(), text) {
		u.Errorf("%v: want %q in:\n%s", p.Args, text, &p.stderr)
	}
}

func decode[T any](u *user, p *process) (value T) {
	u.Helper()
	if err := json.Unmarshal([]byte(u.expect(0, p)), &value); err != nil {
		u.Fatal(err)
	}
	return value
}

// site returns the user's library, ready to launch the benchmark on this machine.
func (u *user) machine() *sweep.Machine {
	u.Helper()
	machine := &sweep.Machine{Hosts: cluster.Local(), Env: u.env, Scratch: u.TempDir(), StartLimit: 30 * time.Second}
	machine.PerCall = tuning.IsForCalls(u.partition)
	if err := machine.Discover(u.Context(), site.Home(u.home), u.library.Mpirun, ""); err != nil {
		u.Fatal(err)
	}
	if _, err := machine.Survey(u.Context()); err != nil {
		u.Fatal(err)
	}
	return machine
}

// publish makes chosen results current, as a sweep would its own.
func (u *user) publish(results ...tuning.Result) { u.publishAs("chosen", results...) }

func (u *user) publishAs(id string, results ...tuning.Result) {
	u.Helper()
	library := chooser.In(u.home, u.machine().Library)
	t := tuning.Tuning{Format: tuning.Format, ID: id, Partition: u.partition, Library: library.Describe().ID,
		Inherited: library.UserSettings(u.env, nil), Results: madeup.Verified(results, library.Vet)}
	index, files := publish.Build(library, t, mpi.Index{}, nil)
	index.Verified = time.Now()
	dir := site.Home(u.home).Published()
	if _, err := dir.WriteTuning(t, files, false); err != nil {
		u.Fatal(err)
	}
	if _, err := dir.WriteIndex(index, false); err != nil {
		u.Fatal(err)
	}
}

// build compiles a file of testdata.
func (u *user) build(compiler, source string, flags ...string) string {
	u.Helper()
	output := filepath.Join(u.TempDir(), strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))
	testbed.Run(u.T, u.env, append([]string{compiler, "-o", output, filepath.Join("testdata", source)}, flags...)...)
	return output
}

func (u *user) buildSpy() string { return u.build("cc", "spy.c", "-shared", "-fPIC", "-ldl") }

// eventually waits for a condition that some process is about to bring about.
func (u *user) eventually(what string, holds func() bool) {
	u.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("waited in vain until %s", what)
		}
	}
}
