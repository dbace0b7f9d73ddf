package prolog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"switchpoint/internal/sys/jsonfile"
)

// A step is the shared folder in which its nodes agree. Each file there is made by
// a hard link, which never replaces one and is atomic on NFS too.
type step string

const (
	// proposalName is the first node's answer. It holds even if another tuning is published meanwhile.
	proposalName = "proposal"
	// objectionName is the answer of a node that cannot use the proposal's files.
	objectionName = "objection"
	// rollName is an empty file. A node checks in by linking to it, so one stat counts them.
	rollName = "roll"
	// verdictName is a link to one of those three. Linking to the roll gives up.
	verdictName = "verdict"
)

const (
	// stepLife is far longer than a step takes to start.
	stepLife = time.Hour
	// longestPause keeps a thousand waiting nodes to a few thousand lookups a second.
	longestPause = 500 * time.Millisecond
)

func (s step) path(name string) string { return filepath.Join(string(s), name) }

// propose returns the proposal, which is this node's own if it is the first or after an error.
func (s step) propose(decide func() answer) (proposal answer, isFirst bool, err error) {
	if jsonfile.Read(s.path(proposalName), &proposal) == nil {
		return proposal, false, nil
	}
	own := decide()
	if isFirst, err = s.offer(proposalName, own); err == nil {
		err = jsonfile.Read(s.path(proposalName), &proposal)
	}
	if err != nil {
		return own, false, err
	}
	return proposal, isFirst, nil
}

// vet objects to a proposal whose files are not whole on this node.
func (s step) vet(proposal answer) error {
	for _, file := range proposal.Files {
		if fault := file.Check(); fault != nil {
			host, _ := os.Hostname() // it only labels the fault
			_, err := s.offer(objectionName, untuned(fmt.Errorf("on %s, %w: see 'switchpoint doctor'", host, fault)))
			return err
		}
	}
	return nil
}

// offer leaves an answer under a name, unless another is there.
func (s step) offer(name string, own answer) (isFirst bool, err error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return false, err
	}
	draft, err := os.CreateTemp(string(s), "draft-")
	if err != nil {
		return false, err
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(json.NewEncoder(draft).Encode(own), draft.Close()); err != nil {
		return false, err
	}
	if err = os.Link(draft.Name(), s.path(name)); errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

// settle checks a node in, and returns the verdict. The first node to see all
// checked in gives that, or the first whose context ends.
func (s step) settle(ctx context.Context, node string, nodes int) answer {
	if _, err := s.count(); err != nil {
		return unchanged(err)
	}
	// NFS may report failure for a link that it made, so only the count can tell.
	_ = os.Link(s.path(rollName), s.path("node-"+node))
	start := time.Now()
	for pause := time.Millisecond; time.Since(start) < verdictLimit; pause = min(pause*3/2, longestPause) {
		verdict, err := s.verdict()
		if err != nil && s.judge(ctx, nodes) {
			verdict, err = s.verdict()
		}
		if err == nil {
			return verdict
		}
		time.Sleep(pause)
	}
	return unchanged(fmt.Errorf("%s stopped working, and other nodes may have been tuned", s))
}

// judge tries to give the verdict, and reports whether it was time to.
func (s step) judge(ctx context.Context, nodes int) bool {
	choice := rollName
	if ctx.Err() == nil {
		if present, _ := s.count(); present < nodes {
			return false
		}
		switch _, err := os.Stat(s.path(objectionName)); {
		case err == nil:
			choice = objectionName
		case errors.Is(err, fs.ErrNotExist):
			choice = proposalName
		}
	}
	_ = os.Link(s.path(choice), s.path(verdictName)) // whichever verdict is there holds
	return true
}

// count returns how many nodes have checked in. Opening a file makes NFS ask its server.
func (s step) count() (int, error) {
	roll, err := os.OpenFile(s.path(rollName), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer roll.Close()
	var status syscall.Stat_t
	err = syscall.Fstat(int(roll.Fd()), &status)
	return int(status.Nlink) - 1, err
}

func (s step) verdict() (verdict answer, err error) {
	// NFS remembers that a name was missing until its folder is opened again.
	if folder, err := os.Open(string(s)); err == nil {
		folder.Close()
	}
	text, err := os.ReadFile(s.path(verdictName))
	if err != nil || len(text) == 0 {
		return unchanged(errLate), err
	}
	err = json.Unmarshal(text, &verdict)
	return verdict, err
}

// isSettled reports whether the verdict is known to have been given.
func (s step) isSettled() bool {
	_, err := os.Stat(s.path(verdictName))
	return err == nil
}

// checkOut removes a node's link after the verdict, so that no one node has a thousand to remove.
func (s step) checkOut(node string) { _ = os.Remove(s.path("node-" + node)) }

// forgetOthers removes old steps, as far as it can.
func (s step) forgetOthers() {
	folder := filepath.Dir(string(s))
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > stepLife {
			_ = os.RemoveAll(filepath.Join(folder, entry.Name()))
		}
	}
}
