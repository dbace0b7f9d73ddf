package prolog

import (
	"context"
	"encoding/json"
	"net"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"switchpoint/internal/testbed"
)

// asNobody does some work on a thread of another user's, which ends with it.
func asNobody(t *testing.T, work func() error) {
	t.Helper()
	testbed.NeedRoot(t)
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		const unchanged, nobody = ^uintptr(0), 65534
		if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, unchanged, nobody, unchanged); errno != 0 {
			done <- errno
			return
		}
		err := work()
		_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, unchanged, 0, unchanged)
		done <- err
	}()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestAnotherUserIsNeitherFollowedNorCounted(t *testing.T) {
	tuned := answer{Replace: true, Tuning: "tuned"}
	socket := socketOf(newTrial(t, 1, 2).task(0))
	var listener *net.UnixListener
	asNobody(t, func() (err error) { listener, err = net.ListenUnix(socket.Net, socket); return err })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = json.NewEncoder(conn).Encode(tuned)
			conn.Close()
		}
	}()
	if _, told := join(t.Context(), socket); told.Replace {
		t.Error("another user's answer was followed")
	}
	listener.Close()

	task := newTrial(t, 1, 2).task(0)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	leader, _ := join(t.Context(), socketOf(task))
	defer leader.tell(answer{})
	go leader.admit(1, cancel)
	var conn *net.UnixConn
	asNobody(t, func() (err error) { conn, err = net.DialUnix(socket.Net, nil, socketOf(task)); return err })
	defer conn.Close()
	if verdict, _ := lead(ctx, leader.full, task, "", func() answer { return tuned }); verdict.Replace {
		t.Error("another user was counted as a task")
	}
}
