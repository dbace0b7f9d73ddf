package cluster

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

var (
	// gpuLists name the devices that a job has, in which 0 is the first.
	gpuLists = strings.Fields(`CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ZE_AFFINITY_MASK SLURM_JOB_GPUS SLURM_STEP_GPUS SGE_HGR_gpu PBS_GPUFILE`)
	// gpuCounts are what it asked for, and the switches that have a library take device buffers.
	gpuCounts = strings.Fields(`SLURM_GPUS SLURM_GPUS_ON_NODE SLURM_GPUS_PER_NODE SLURM_GPUS_PER_TASK
		MPICH_GPU_SUPPORT_ENABLED MPIR_CVAR_ENABLE_GPU MV2_USE_CUDA MV2_USE_ROCM I_MPI_OFFLOAD`)
	gpuOption = regexp.MustCompile(`^(-G\d*|--?(gpus[a-z-]*|ntasks-per-gpu)(=.*)?|(--gres=|--tres-per-task=)?(\S*[,/])?gpu[:=]\S*|--gres=gpu|(CUDA|ROCR|HIP)_VISIBLE_DEVICES=[0-9GM].*)$`)
)

// GPUs says how a process with some environment is known to have GPUs, or returns "".
func GPUs(env []string) string {
	areHidden := false
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		isNone := slices.Contains([]string{"", "-1", "NoDevFiles"}, value)
		if !isNone && (slices.Contains(gpuLists, name) || slices.Contains(gpuCounts, name) && value != "0") {
			return name + " is set"
		}
		areHidden = areHidden || strings.HasSuffix(name, "_VISIBLE_DEVICES") && slices.Contains(gpuLists, name)
	}
	if device := openGPU(); device != "" && !areHidden {
		return "it can open " + device
	}
	return ""
}

// openGPU returns a device that this process may use. A scheduler that fences GPUs off leaves their drivers' own files open.
func openGPU() string {
	for _, driver := range [][2]string{{"/dev/nvidiactl", "/dev/nvidia[0-9]*"}, {"/dev/kfd", "/dev/dri/renderD*"}} {
		if unix.Access(driver[0], unix.R_OK|unix.W_OK) != nil {
			continue
		}
		devices, _ := filepath.Glob(driver[1]) // the patterns are well formed
		if i := slices.IndexFunc(devices, func(path string) bool { return unix.Access(path, unix.R_OK|unix.W_OK) == nil }); i >= 0 {
			return devices[i]
		}
	}
	return ""
}

// GPUsAskedFor is GPUs for the words of a command. The program's own count too, since they say as much.
func GPUsAskedFor(words []string) string {
	if i := slices.IndexFunc(words, gpuOption.MatchString); i >= 0 {
		return "its command has " + words[i]
	}
	return ""
}

// GPUPattern returns a pattern for grep -E that matches the variables by which GPUs knows of some.
func GPUPattern() string {
	return "^((" + strings.Join(gpuLists, "|") + ")=[^-N]|(" + strings.Join(gpuCounts, "|") + ")=[^0])"
}
