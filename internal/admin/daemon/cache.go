package daemon

import (
	"iter"
	"os"
	"sync"
	"time"

	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/publish"
)

// An indexCache spares the parsing of index files that have not been replaced.
type indexCache struct{ byPath sync.Map }

type cachedIndex struct {
	file  os.FileInfo
	index mpi.Index
}

// A cachedDir is a publish.Source that sees each change at once, whoever made it.
type cachedDir struct {
	publish.Dir
	cache *indexCache
}

func (c cachedDir) Indexes(partition string) iter.Seq2[mpi.Index, error] {
	return c.ReadIndexes(partition, func(file publish.IndexFile) (mpi.Index, error) {
		found, _ := c.cache.byPath.Load(file.Path)
		if old, ok := found.(cachedIndex); ok && os.SameFile(old.file, file.FileInfo) && old.file.ModTime().Equal(file.ModTime()) {
			return old.index, nil
		}
		index, err := publish.ReadIndex(file.Path)
		if err == nil {
			c.cache.byPath.Store(file.Path, cachedIndex{file.FileInfo, index})
		}
		return index, err
	})
}

// An answerCache spares a burst of jobs the dozens of file lookups behind each
// answer. Publishing and reloading end an answer's life at once.
type answerCache struct {
	mutex   sync.Mutex
	answers map[question]answer
	since   time.Time
}

type question struct {
	query     string
	setup     *setup
	published time.Time
}

type answer struct {
	mediaType string
	body      []byte
}

// answerLife is how late a change to the library's own files is noticed.
const answerLife, mostAnswers = 250 * time.Millisecond, 256

func (c *answerCache) get(q question, ask func() (answer, error)) (answer, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if time.Since(c.since) > answerLife || len(c.answers) >= mostAnswers {
		c.answers, c.since = map[question]answer{}, time.Now()
	}
	if known, ok := c.answers[q]; ok {
		return known, nil
	}
	fresh, err := ask()
	if err == nil {
		c.answers[q] = fresh
	}
	return fresh, err
}
