package proc

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// RunWatched is Run, and reports the command's resident bytes as it goes.
func RunWatched(cmd *exec.Cmd, report func(resident int64)) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for ticks := time.Tick(20 * time.Millisecond); ; {
		select {
		case err := <-ended:
			killGroup(cmd)
			return err
		case <-ticks:
			// Pages that are mapped many times over, as SimGrid's shared buffers are, are not private.
			if private, alive := Memory(cmd.Process.Pid, "RssAnon"); alive {
				tables, _ := Memory(cmd.Process.Pid, "VmPTE")
				report(private + tables)
			}
		}
	}
}

// Memory returns one of the amounts in a live process's status, in bytes.
func Memory(pid int, field string) (bytes int64, alive bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	_, err := fmt.Sscan(rest, &bytes)
	return bytes << 10, err == nil
}
