package prolog

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/digest"
)

// verdictLimit is how long a task that has checked in tries to learn the verdict.
const verdictLimit = 20 * time.Second

// socketOf returns where the tasks of a step on one node meet. An abstract socket
// needs no folder, and goes with its process.
func socketOf(task cluster.Task) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: "@switchpoint-" + digest.Of(append([]string{task.Node}, task.Step...))}
}

// A leader is the first of a node's tasks. The others check in by connecting to it.
type leader struct {
	listener *net.UnixListener
	full     chan struct{}

	mutex     sync.Mutex
	followers []*net.UnixConn
	isDone    bool
}

// join makes this task the leader, or else returns what the leader tells it.
func join(ctx context.Context, socket *net.UnixAddr) (*leader, answer) {
	// Both fail while a leader comes or goes, or has a full queue.
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if listener, err := net.ListenUnix(socket.Net, socket); err == nil {
			return &leader{listener: listener, full: make(chan struct{})}, answer{}
		}
		if conn, err := net.DialUnix(socket.Net, nil, socket); err == nil {
			return nil, follow(conn)
		}
	}
	return nil, unchanged(errLate)
}

func follow(conn *net.UnixConn) (told answer) {
	defer conn.Close()
	if !isOurs(conn) {
		return unchanged(errors.New("another user holds the socket on which its tasks meet"))
	}
	if conn.SetDeadline(time.Now().Add(patience+verdictLimit)) != nil || json.NewDecoder(conn).Decode(&told) != nil {
		return answer{} // the leader left without having counted this task
	}
	return told
}

// isOurs reports whether the other end is this user's. Anybody can reach an abstract socket.
func isOurs(conn *net.UnixConn) (is bool) {
	raw, err := conn.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		is = err == nil && int(peer.Uid) == os.Geteuid()
	}) == nil && is
}

// admit closes full when some followers have checked in, and calls lost if one dies.
func (l *leader) admit(count int, lost func()) {
	for count > 0 {
		conn, err := l.listener.AcceptUnix()
		if err != nil {
			return
		}
		if !isOurs(conn) || !l.add(conn) {
			conn.Close()
			continue
		}
		count--
		go func() {
			_, _ = conn.Read(make([]byte, 1)) // followers send nothing
			lost()
		}()
	}
	close(l.full)
}

func (l *leader) add(conn *net.UnixConn) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.followers = append(l.followers, conn)
	return !l.isDone
}

// tell gives the followers the verdict, and admits no more.
func (l *leader) tell(verdict answer) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.isDone = true
	l.listener.Close()
	text, _ := json.Marshal(verdict) // it holds nothing that can fail
	for _, conn := range l.followers {
		_, _ = conn.Write(text) // one that has died needs none
		conn.Close()
	}
}
