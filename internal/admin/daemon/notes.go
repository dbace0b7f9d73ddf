package daemon

import (
	"sync"
	"time"

	"switchpoint/internal/serve/requests"
	"switchpoint/internal/tuning"
)

// mostNotesAnHour bounds the files that callers, who need no token, can have the daemon make.
const mostNotesAnHour = 512

// A notebook notes each layout that is asked for once an hour. No request waits for the disk.
type notebook struct {
	mutex   sync.Mutex
	hour    time.Time
	noted   map[note]bool
	writing sync.Mutex
}

type note struct {
	folder requests.Folder
	layout tuning.Layout
}

func (b *notebook) add(n note) {
	if now := time.Now(); requests.IsWorthNoting(n.layout) && b.isNew(n, now) {
		go func() {
			// A file server that hangs then holds one thread, not one for each note.
			b.writing.Lock()
			defer b.writing.Unlock()
			n.folder.Note(n.layout, now)
		}()
	}
}

func (b *notebook) isNew(n note, now time.Time) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if hour := now.Truncate(time.Hour); !hour.Equal(b.hour) {
		b.hour, b.noted = hour, map[note]bool{}
	}
	if b.noted[n] || len(b.noted) >= mostNotesAnHour {
		return false
	}
	b.noted[n] = true
	return true
}
