package prolog

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"switchpoint/internal/cluster"
)

// A trial is a step whose tasks are goroutines, on real sockets and in a real folder.
type trial struct {
	nodes, tasks int
	folder       step
	decisions    atomic.Int32
}

func newTrial(t *testing.T, nodes, tasks int) *trial {
	return &trial{nodes: nodes, tasks: tasks, folder: step(filepath.Join(t.TempDir(), "step"))}
}

func (s *trial) task(node int) cluster.Task {
	return cluster.Task{Step: []string{string(s.folder)}, Nodes: s.nodes, NodeTasks: s.tasks, Node: strconv.Itoa(node)}
}

// run returns how many tasks got each tuning. Every decision is for another one.
// Start is called in each task, and returns how long it may wait, or 0 if it never runs.
func (s *trial) run(start func(node, task int) time.Duration) map[string]int {
	got := map[string]int{}
	var mutex sync.Mutex
	var tasks sync.WaitGroup
	for i := range s.nodes * s.tasks {
		tasks.Go(func() {
			var told answer
			if limit := start(i/s.tasks, i%s.tasks); limit > 0 {
				ctx, cancel := context.WithTimeout(context.Background(), limit)
				defer cancel()
				told = agree(ctx, s.task(i/s.tasks), s.folder, func() answer {
					return answer{Replace: true, Tuning: fmt.Sprint(s.decisions.Add(1))}
				})
			}
			mutex.Lock()
			defer mutex.Unlock()
			got[told.Tuning]++
		})
	}
	tasks.Wait()
	return got
}

func TestLargeStepsAgree(t *testing.T) {
	for _, shape := range [][2]int{{1, 128}, {8, 128}, {1024, 2}} {
		s := newTrial(t, shape[0], shape[1])
		if got := s.run(func(int, int) time.Duration { return time.Minute }); len(got) != 1 || got[""] > 0 {
			t.Errorf("%v: %v", shape, got)
		}
		if decisions := int(s.decisions.Load()); decisions > s.nodes {
			t.Errorf("%v: the published directory was read %d times", shape, decisions)
		}
	}
}

func TestTasksThatComeAroundTheDeadlineAgree(t *testing.T) {
	const limit = 30 * time.Millisecond
	random := rand.New(rand.NewPCG(1, 1))
	for range 60 {
		s, spread := newTrial(t, 1+random.IntN(4), 1+random.IntN(3)), 1+random.Int64N(int64(2*limit))
		delays := make([]time.Duration, s.nodes*s.tasks)
		for i := range delays {
			delays[i] = time.Duration(random.Int64N(spread))
		}
		if got := s.run(func(node, task int) time.Duration { time.Sleep(delays[node*s.tasks+task]); return limit }); len(got) != 1 {
			t.Errorf("%d nodes with delays of %v: %v", s.nodes, delays, got)
		}
	}
}

func TestATaskThatDiesWaitingIsNotCounted(t *testing.T) {
	s := newTrial(t, 2, 2)
	died := make(chan struct{})
	got := s.run(func(node, task int) time.Duration {
		switch {
		case node == 1:
			<-died
		case task == 1:
			defer close(died)
			socket := socketOf(s.task(node))
			conn, err := net.DialUnix(socket.Net, nil, socket)
			for ; err != nil; conn, err = net.DialUnix(socket.Net, nil, socket) {
				time.Sleep(time.Millisecond)
			}
			for _, err := os.Stat(s.folder.path("node-0")); err != nil; _, err = os.Stat(s.folder.path("node-0")) {
				time.Sleep(time.Millisecond)
			}
			conn.Close()
			for deadline := time.Now().Add(10 * time.Second); !s.folder.isSettled() && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
			return 0
		}
		return time.Minute
	})
	if got[""] != 4 {
		t.Error(got)
	}
}

func TestAFolderThatHangsKeepsNoTaskFromStarting(t *testing.T) {
	s := newTrial(t, 2, 2)
	// Opening a pipe that nobody writes to never returns.
	if os.Mkdir(string(s.folder), 0o700) != nil || syscall.Mkfifo(s.folder.path(proposalName), 0o600) != nil {
		t.Fatal("cannot make a pipe")
	}
	if got := s.run(func(int, int) time.Duration { return 50 * time.Millisecond }); got[""] != 4 {
		t.Error(got)
	}
}

func TestOldStepsAreForgotten(t *testing.T) {
	s := newTrial(t, 2, 1)
	old, recent := s.folder+"-old", s.folder+"-recent"
	for _, other := range []step{old, recent} {
		if _, err := other.offer(proposalName, answer{}); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Chtimes(string(old), time.Time{}, time.Now().Add(-2*stepLife)); err != nil {
		t.Fatal(err)
	}
	s.folder.forgetOthers()
	if left, _ := filepath.Glob(string(s.folder) + "*"); len(left) != 1 || left[0] != string(recent) {
		t.Error(left)
	}
}
