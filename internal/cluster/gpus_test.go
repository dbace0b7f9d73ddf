package cluster

import (
	"strings"
	"testing"
)

func TestACommandThatAsksForGPUs(t *testing.T) {
	for command, want := range map[string]bool{
		"srun --gpus=4 a": true, "srun --gpus-per-task 1 a": true, "srun -G4 a": true, "srun -G 4 a": true, "srun --gres=gpu a": true,
		"srun --gres gpu:a100:2 a": true, "srun --gres=nvme:1,gpu:2 a": true, "srun --tres-per-task=gres/gpu=1 a": true,
		"srun -p gpu a": false, "srun --gres=nvme:1 a": false, "srun --gpu-bind=none a": false, "env CUDA_VISIBLE_DEVICES=-1 mpirun a": false,
	} {
		if got := GPUsAskedFor(strings.Fields(command)); (got != "") != want {
			t.Errorf("%s: %q", command, got)
		}
	}
}
