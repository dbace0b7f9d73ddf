package cluster

import (
	"path/filepath"
	"slices"
	"strings"
)

var containerRuntimes = strings.Fields("apptainer singularity docker podman podman-hpc nerdctl enroot shifter sarus ch-run udocker")

// Container returns the word that makes a command run in a container, or "".
// The host's variables get in there, while its files and its MPI may not.
func Container(command []string) string {
	for _, argument := range command {
		// An argument may be a shell's script.
		for word := range strings.FieldsSeq(argument) {
			option, _, _ := strings.Cut(word, "=")
			if slices.Contains(containerRuntimes, filepath.Base(word)) || filepath.Ext(word) == ".sif" || option == "--container" || option == "--container-image" {
				return word
			}
		}
	}
	return ""
}
