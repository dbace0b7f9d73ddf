package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/admin/doctor"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
	"switchpoint/store"
)

// rehearse has the doctor try a partition through a job, and returns the details of its findings by their checks.
func (u *user) rehearse(partition string, wrapper ...string) map[string]string {
	u.Helper()
	return u.details(u.command(append(wrapper, program, "doctor", "--job", "--json", "--partition", partition)...))
}

func (u *user) details(p *process) map[string]string {
	u.Helper()
	details := map[string]string{}
	for _, f := range decode[[]doctor.Finding](u, p) {
		details[f.Check] += f.Detail
	}
	return details
}

// expectFailed runs a doctor that must fail a check with some words.
func (u *user) expectFailed(p *process, want string) {
	u.Helper()
	if got := u.expect(1, p); !strings.Contains(got, "failed") || !strings.Contains(got, want) {
		u.Errorf("want %q in:\n%s", want, got)
	}
}

// first puts a folder of programs before all others.
func (u *user) first(folder string) {
	u.env = append(u.env, "PATH="+folder+":"+filepath.Dir(program)+":"+os.Getenv("PATH"))
}

func TestAServicesLimitsDoNotReachItsJob(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	service := []string{"prlimit", "--memlock=65536"}
	found := u.rehearse("debug", service...)
	if !strings.Contains(found["mpi"], "on 2 host(s)") || !strings.Contains(found["fabric"], "over TCP") || found["limits"] == "" || strings.Contains(found["limits"], "64 KiB") {
		t.Errorf("%q", found)
	}
	u.configure("submit_args = ['--propagate=ALL']")
	if found := u.rehearse("debug", service...); !strings.Contains(found["limits"], "64 KiB") {
		t.Errorf("as Slurm has it by default: %q", found)
	}
}

func TestTheDoctorNamesWhatAFirstNightWouldLack(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	for config, want := range map[string]string{
		"libraries = [{modules = ['absent']}]":                          "check the library's setup and modules",
		"launcher = 'srun'\nsrun_mpi = 'none'\nmpirun = 'mpirun.mpich'": "choose another srun_mpi",
	} {
		u.configure(config)
		u.expectFailed(u.command(program, "doctor", "--job", "--partition", "debug"), want)
	}
	// Only the login node has this home.
	u.configure("")
	u.expectFailed(u.command("unshare", "--mount", "sh", "-ec", `mount -t tmpfs none "$0"; exec switchpoint doctor --job --partition debug --home "$0"`, t.TempDir()), "must see the home")
}

func TestAnAdapterThatIsPassedOverIsNamed(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	hostfile := u.onHosts(2, "none")
	u.expect(0, u.command(filepath.Join(filepath.Dir(hostfile), "agent"), "h2", "mount -t tmpfs none /sys/class && mkdir -p /sys/class/infiniband/mlx5_0"))
	p := u.command("prlimit", "--memlock=65536", program, "doctor", "--hostfile", hostfile)
	if u.expectFailed(p, "LimitMEMLOCK=infinity"); !strings.Contains(p.stdout.String(), "h2 has the adapter mlx5_0, but its messages go over TCP at 10.77.0.2") {
		t.Error(&p.stdout)
	}
}

// OpenHPC's script returns at once in a job.
func TestModulesAreFoundInAJobOfOpenHPCs(t *testing.T) {
	testbed.NeedRoot(t)
	u := newUser(t, testbed.OpenMPI4(t))
	profile := filepath.Dir(u.write("profile.d/lmod.sh", `[ -z "$SLURM_NODELIST$PBS_NODEFILE" ] || return
module() { test "$SLURM_NODELIST" = n1; }`))
	u.configure("libraries = [{modules = ['openmpi4']}]")
	u.expect(0, u.command("unshare", "--mount", "sh", "-ec", `mount --bind "$0" /etc/profile.d; SLURM_NODELIST=n1 exec switchpoint doctor`, profile))
}

func TestAFollowerInAJobDoesNotWaitForItsOwnNodes(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	u.configure("[partitions.batch]\nppn = 1\ncollectives = 'bcast'\nsizes = '8:64'\nbudget = '8s'")
	if got := u.batch("switchpoint daemon --once"); !strings.Contains(got, "without the 2 node(s) that this job is on") || !finished(u.history()[0]) {
		t.Error(got)
	}
	u.configure("[partitions.batch]\nranks = 4\nppn = 1")
	if got := u.batch("switchpoint daemon --once"); !strings.Contains(got, "would wait for ever") {
		t.Error(got)
	}
}

func TestAJobThatIsBlockedGetsTimeToComeFree(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	u.expect(0, u.command("scontrol", "update", "partitionname=debug", "minnodes=3"))
	waiting := u.start(u.command(program, "doctor", "--job", "--partition", "debug"))
	u.eventually("it is blocked", func() bool { return strings.Contains(waiting.stderr.String(), "PartitionNodeLimit") })
	u.configure("blocked_timeout = '1s'")
	u.expectError(1, u.command(program, "sweep", "--partition", "debug"), "raise blocked_timeout")
	u.expect(0, u.command("scontrol", "update", "partitionname=debug", "minnodes=1"))
	u.expect(0, waiting)
}

func TestCoresThatAreKeptForTheSystemAreNotAskedFor(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := userOf(t, testbed.OpenMPI4(t), testbed.NewCluster(t, "SLURM_BED_NODE=CoreSpecCount=1"))
	if e := decode[batch.Estimate](u, u.command(program, "sweep", "--partition", "debug", "--dry-run", "--json")); e.Cores != 3 {
		t.Errorf("%+v", e)
	}
	u.rehearse("debug")
}

// builtWithout gives the user a library that has only some of its programs.
func (u *user) builtWithout(programs map[string]string) string {
	folder := u.TempDir()
	for name, target := range programs {
		path, err := exec.LookPath(target)
		if err == nil {
			err = os.Symlink(path, filepath.Join(folder, name))
		}
		if err != nil {
			u.Fatal(err)
		}
	}
	u.first(folder)
	return folder
}

func TestASiteWithSrunAlone(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	stub := u.write("stub", "#!/bin/sh\necho 'This build has no mpirun. Use srun to launch your MPI executables.'; exit 2")
	u.builtWithout(map[string]string{"mpirun": stub, "ompi_info": "ompi_info", "mpicc": u.library.Mpicc})
	u.env = append(u.env, "SLURM_MPI_TYPE=pmix")
	u.expectError(2, u.command(program, "sweep", "--partition", "local"), "so it needs srun")
	u.configure("[partitions.batch]" + strings.Replace(briefSweep, "15s", "40s", 1))
	u.expect(0, u.command(program, "daemon", "--once"))
	swept := decode[[]store.Sweep](u, u.command(program, "history", "--json"))[0]
	const tell = ` sh -c 'echo $SWITCHPOINT_TUNING'`
	script := "srun" + tell + "; switchpoint run --require -- srun" + tell + `; switchpoint bundle "$HOME/b" >/dev/null; env -u SWITCHPOINT_TUNING "$HOME/b/run"` + tell
	if got := u.batch(script); swept.Layouts[0].Standing != tuning.First || strings.Count(got, swept.ID+"\n") != 9 {
		t.Errorf("after %+v, the ranks have %q", swept, got)
	}

	u.builtWithout(map[string]string{"mpichversion": "mpichversion", "mpicc": "mpicc.mpich"})
	u.env = append(u.env, "SLURM_MPI_TYPE=pmi2")
	if found := u.rehearse("debug"); !strings.HasPrefix(found["mpi"], "mpich-4") || !strings.Contains(found["mpi"], "(srun)") {
		t.Errorf("with no mpirun at all: %q", found)
	}
}

func TestTheFamilysLaunchersPlaceRanksAsToldInAJob(t *testing.T) {
	if !testbed.Intel() {
		testbed.NeedFull(t)
	}
	testbed.EachOfMPICHsFamily(t, func(t *testing.T, library testbed.Library) {
		u, _ := newClusterUser(t, library)
		u = u.yielding()
		u.env = append(u.env, "I_MPI_FABRICS=ofi", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo")
		// The check of the hosts needs one rank on each, where the job has two.
		if got := u.batch("switchpoint sweep --dry-run --mpirun " + library.Mpirun); !strings.Contains(got, "4 ranks, 2 per node") {
			t.Error(got)
		}
	})
}

func TestTheUnitPassesSystemdsCheck(t *testing.T) {
	testbed.Need(t, "systemd-analyze")
	u := newUser(t, testbed.Library{})
	unit := filepath.Join(t.TempDir(), "switchpoint.service")
	if err := os.WriteFile(unit, []byte(u.shipped("configs/switchpoint.service")), 0o644); err != nil {
		t.Fatal(err)
	}
	// A key that it does not know is only warned of.
	p := u.command("systemd-analyze", "verify", unit)
	if u.expect(0, p); strings.Contains(p.stderr.String(), "switchpoint.service") {
		t.Error(&p.stderr)
	}
}

func TestAJobWithGPUsKeepsTheDefault(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	u.publish(ucxResult(tuning.Layout{Ranks: 2, PPN: 2}, protocols.SharedMemory, 524416))
	bundle := filepath.Join(t.TempDir(), "bundle")
	u.expect(0, u.switchpoint("bundle", bundle))
	tell, gpu := []string{"sh", "-c", "echo $UCX_RNDV_THRESH"}, testbed.WithGPU(t)
	check := func(isServed bool, command ...string) {
		t.Helper()
		p := u.command(append(command, tell...)...)
		if got := u.expect(0, p); strings.Contains(got, "524416") != isServed || strings.Contains(p.stderr.String(), "has GPUs") == isServed {
			t.Errorf("%v: %s%s", command, got, &p.stderr)
		}
	}
	run := []string{program, "run", "--"}
	for settings, isServed := range map[string]bool{
		"SLURM_JOB_GPUS=0": false, "CUDA_VISIBLE_DEVICES=0": false, "MPICH_GPU_SUPPORT_ENABLED=1": false,
		"CUDA_VISIBLE_DEVICES=NoDevFiles": true, "SLURM_GPUS_ON_NODE=0": true, "SLURM_JOB_GPUS=0 SWITCHPOINT_HOST_BUFFERS=1": true,
	} {
		env := strings.Fields(fmt.Sprint("env ", settings))
		check(isServed, slices.Concat(env, run)...)
		check(isServed, append(env, filepath.Join(bundle, "run"))...)
	}
	check(false, slices.Concat(gpu, run)...)
	check(true, slices.Concat(gpu, []string{"env", "CUDA_VISIBLE_DEVICES="}, run)...)
	check(false, append(run, u.library.Mpirun, "-n", "2", "-x", "CUDA_VISIBLE_DEVICES=1")...)
}
