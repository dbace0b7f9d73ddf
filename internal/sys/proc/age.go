package proc

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Age returns how long ago this process was forked, or 0 if that is not known. Unlike
// a clock that the program starts, it counts the time that loading the program took.
func Age() time.Duration {
	const tick, startField = 10 * time.Millisecond, 19
	status, _ := os.ReadFile("/proc/self/stat")
	// The program's name comes before the fields, in brackets, and may hold anything.
	fields := strings.Fields(string(status[strings.LastIndex(string(status), ")")+1:]))
	var now unix.Timespec
	if len(fields) <= startField || unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) != nil {
		return 0
	}
	started, err := strconv.ParseInt(fields[startField], 10, 64)
	if err != nil {
		return 0
	}
	return time.Duration(now.Nano()) - time.Duration(started)*tick
}
