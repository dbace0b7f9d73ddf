package daemon

import (
	"context"
	"sync"
)

// A drawingQueue has pages drawn one at a time, so that they cannot crowd out
// /v1/env. All who wait for the same page share one drawing of it. Nobody joins a
// drawing that has begun, so no page is older than the request for it.
type drawingQueue struct {
	turn    chan struct{}
	mutex   sync.Mutex
	waiting map[pageKey]*drawing
}

type pageKey struct {
	path, query, fault string
	setup              *setup
}

type drawing struct {
	clients int
	// page draws it the first time, and then closes done.
	page func() ([]byte, error)
	done chan struct{}
}

func newDrawingQueue() *drawingQueue {
	return &drawingQueue{turn: make(chan struct{}, 1), waiting: map[pageKey]*drawing{}}
}

// get waits for a page until ctx ends. One that nobody waits for any more is not drawn.
func (q *drawingQueue) get(ctx context.Context, key pageKey, draw func() ([]byte, error)) ([]byte, error) {
	d := q.join(key, draw)
	defer q.leave(key, d)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-d.done:
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	}
	return d.page()
}

func (q *drawingQueue) join(key pageKey, draw func() ([]byte, error)) *drawing {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	d := q.waiting[key]
	if d == nil {
		d = &drawing{done: make(chan struct{})}
		d.page = sync.OnceValues(func() ([]byte, error) {
			defer close(d.done)
			q.mutex.Lock()
			delete(q.waiting, key)
			q.mutex.Unlock()
			return draw()
		})
		q.waiting[key] = d
	}
	d.clients++
	return d
}

func (q *drawingQueue) leave(key pageKey, d *drawing) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if d.clients--; d.clients == 0 && q.waiting[key] == d {
		delete(q.waiting, key)
	}
}
