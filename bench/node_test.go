package bench

import (
	"testing"
	"time"

	"switchpoint/internal/testbed"
)

func TestAnArmNodeUnderControlGroupsOfVersionOne(t *testing.T) {
	testbed.NeedRoot(t)
	library, env, folder := testbed.OpenMPI4(t), testbed.Env(t), t.TempDir()
	program, err := Build(t.Context(), Compiler{Path: library.Mpicc, Env: env}, folder)
	if err != nil {
		t.Fatal(err)
	}
	const disguise = `cd /sys/fs/cgroup; mount -t tmpfs none .; cd /sys/fs/cgroup; mkdir -p memory/slurm/job_7/step_0
		echo 9223372036854771712 >memory/slurm/job_7/step_0/memory.limit_in_bytes; echo 123456789 >memory/slurm/job_7/memory.limit_in_bytes
		printf '5:cpu,cpuacct:/\n4:memory:/slurm/job_7/step_0\n' >groups; mount --bind groups /proc/$$/cgroup
		printf 'processor\t: 0\nBogoMIPS\t: 2000.00\nCPU implementer\t: 0x41\nCPU part\t: 0xd4f\n' >cpus; mount --bind cpus /proc/cpuinfo
		exec "$0" "$@"`
	launch, err := Run(t.Context(), Job{
		Command: []string{library.Mpirun, "-n", "1", "unshare", "--mount", "sh", "-ec", disguise, program}, Ranks: 1,
		Env: env, Folder: folder, StartLimit: time.Minute, StopAfter: time.Minute,
	})
	if err != nil || len(launch.Ranks) != 1 || launch.Ranks[0].MemoryBytes != 123456789 || launch.Ranks[0].Processor != "Arm implementer 0x41 part 0xd4f" {
		t.Errorf("%+v, %v", launch, err)
	}
}
