// Package requests notes which layouts jobs ask for, in a folder that all users may write to.
//
// A note is an empty file, since one with content could keep a job from starting: to
// close it, even in exec, waits for the file server. Its name says who asked for what in
// which hour, and its time says in which round of the window. So a thousand tasks leave one
// note, and a user's notes of a layout stop growing in number even if nobody clears them.
package requests

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"switchpoint/internal/tuning"
)

const (
	// Window is how long a note counts.
	Window = 14 * 24 * time.Hour
	// Patience is how long a job waits for its note.
	Patience = 5 * time.Millisecond
	// MostNotes is how many are read.
	MostNotes = 200_000

	// nameFormat has its version, a user, ranks, ranks per node and the hour within the window.
	nameFormat         = "v1-%d-%d-%d-%d"
	mostRanks, mostPPN = 1 << 24, 1 << 12
)

// A Folder holds the notes of one partition. Nothing is noted until it has been made.
type Folder string

// A Request says that a user asked for a layout within some hour. Its PPN may be unknown.
type Request struct {
	User int
	tuning.Layout
}

// IsWorthNoting reports whether a layout is known, has ranks that talk, and could exist.
func IsWorthNoting(l tuning.Layout) bool {
	return 2 <= l.Ranks && l.Ranks <= mostRanks && 0 <= l.PPN && l.PPN <= mostPPN
}

// Note leaves this user's note, if it can. It blocks as long as the file system does: see Briefly.
func (f Folder) Note(layout tuning.Layout, now time.Time) {
	if !IsWorthNoting(layout) {
		return
	}
	layout = tuning.Packed(layout.Ranks, layout.PPN)
	hour := now.Unix() / 3600 % int64(Window/time.Hour)
	path := filepath.Join(string(f), fmt.Sprintf(nameFormat, os.Getuid(), layout.Ranks, layout.PPN, hour))
	// None of these calls follows a link or opens what another user has put there.
	if info, err := os.Lstat(path); err != nil {
		_ = unix.Mknod(path, unix.S_IFREG|0o600, 0)
	} else if now.Sub(info.ModTime()) > Window/2 {
		_ = unix.UtimesNanoAt(unix.AT_FDCWD, path, nil, unix.AT_SYMLINK_NOFOLLOW)
	}
}

// Briefly runs some noting, and leaves it behind if it outlasts the Patience.
func Briefly(note func()) {
	done := make(chan struct{})
	go func() { note(); close(done) }()
	select {
	case <-done:
	case <-time.After(Patience):
	}
}

// Make makes the folder within an existing one. Others may add to a shared one, but neither
// list it nor remove what is not theirs. One that exists keeps the mode that its owner gave it.
func (f Folder) Make(shared bool) error {
	err := os.Mkdir(string(f), 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err == nil && shared {
		err = os.Chmod(string(f), fs.ModeSticky|0o733)
	}
	return err
}

// ErrCrowded comes with the requests that were read before the limit.
var ErrCrowded = fmt.Errorf("it holds over %d files, and the rest were not read", MostNotes)

// Read returns how many hours of the window each request was made in.
func (f Folder) Read(now time.Time) (map[Request]int, error) {
	hours := map[Request]int{}
	return hours, f.each(func(info fs.FileInfo) {
		if request, ok := parse(info, now); ok {
			hours[request]++
		}
	})
}

// Clear removes the files that are older than the window, notes or not. It enters no folder.
func (f Folder) Clear(now time.Time) error {
	return f.each(func(info fs.FileInfo) {
		if now.Sub(info.ModTime()).Abs() > Window {
			_ = os.Remove(filepath.Join(string(f), info.Name())) // what stays is not counted
		}
	})
}

func (f Folder) each(visit func(fs.FileInfo)) error {
	folder, err := os.Open(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer folder.Close()
	for seen := 0; seen <= MostNotes; {
		infos, err := folder.Readdir(1000)
		for _, info := range infos {
			visit(info)
		}
		if seen += len(infos); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("%s: %w", f, ErrCrowded)
}

func parse(info fs.FileInfo, now time.Time) (r Request, ok bool) {
	// The file server's clock may be ahead.
	const skew = time.Hour
	var hour int
	_, _ = fmt.Sscanf(info.Name(), nameFormat, &r.User, &r.Ranks, &r.PPN, &hour) // the name is checked by writing it again
	age := now.Sub(info.ModTime())
	return r, info.Name() == fmt.Sprintf(nameFormat, r.User, r.Ranks, r.PPN, hour) && info.Mode().IsRegular() &&
		IsWorthNoting(r.Layout) && r.PPN <= r.Ranks && 0 <= hour && hour < int(Window/time.Hour) && -skew < age && age < Window
}
