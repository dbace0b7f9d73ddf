package mapping

// A queue is a heap of vertices with the largest key first. Unlike container/heap
// it settles ties, and boxes nothing in the innermost loop.
type queue struct {
	heap []int32
	key  []float32
	// position is one more than a vertex's place, or 0.
	position []int32
}

// update adds a vertex, or sorts one whose key has changed.
func (q *queue) update(v int32) {
	i := int(q.position[v]) - 1
	if i < 0 {
		i, q.heap = len(q.heap), append(q.heap, v)
	}
	// Among equals the latest goes first, which keeps a run of moves together.
	for ; i > 0 && q.key[q.heap[(i-1)/2]] <= q.key[v]; i = (i - 1) / 2 {
		q.put(i, q.heap[(i-1)/2])
	}
	q.sink(i, v)
}

func (q *queue) sink(i int, v int32) {
	for child := 2*i + 1; child < len(q.heap); i, child = child, 2*child+1 {
		if child+1 < len(q.heap) && q.key[q.heap[child+1]] > q.key[q.heap[child]] {
			child++
		}
		if q.key[q.heap[child]] <= q.key[v] {
			break
		}
		q.put(i, q.heap[child])
	}
	q.put(i, v)
}

func (q *queue) put(i int, v int32) { q.heap[i], q.position[v] = v, int32(i+1) }

func (q *queue) pop() (int32, bool) {
	if len(q.heap) == 0 {
		return 0, false
	}
	first, last := q.heap[0], q.heap[len(q.heap)-1]
	if q.heap = q.heap[:len(q.heap)-1]; len(q.heap) > 0 {
		q.sink(0, last)
	}
	q.position[first] = 0
	return first, true
}

func (q *queue) clear() {
	for _, v := range q.heap {
		q.position[v] = 0
	}
	q.heap = q.heap[:0]
}
