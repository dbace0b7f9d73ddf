package bench

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"switchpoint/collectives"
)

// Workloads are point-to-point patterns that all ranks take part in. They are
// timed like collectives, and a size is that of one message.
const (
	Halo      collectives.Op = "halo"      // to and from four neighbours at once
	Transpose collectives.Op = "transpose" // a swap with one rank, and then with another
	Burst     collectives.Op = "burst"     // many messages in flight to one rank
	Late      collectives.Op = "late"      // a blocking send to a rank that is still computing
	Overlap   collectives.Op = "overlap"   // computing between posting and waiting
	Exchange  collectives.Op = "exchange"  // a swap, and then a shift round all ranks
	Replayed  collectives.Op = "replay"    // the messages of the job's Replay
)

// Workloads returns those that stand for programs in general.
func Workloads() []collectives.Op { return []collectives.Op{Transpose, Halo, Burst, Late, Overlap} }

// burstBytes is what a burst sends, in 2 to 64 messages.
const burstBytes = 256 << 10

// WorkloadBytes returns what a rank sends in one of the Workloads, and false for any other operation.
func WorkloadBytes(op collectives.Op, bytes int) (int, bool) {
	messages := map[collectives.Op]int{Transpose: 2, Halo: 4, Burst: min(max(burstBytes/max(bytes, 1), 2), 64), Late: 1, Overlap: 1}
	return messages[op] * bytes, slices.Contains(Workloads(), op)
}

// Within returns a collective as it is called on sub-communicators of some ranks, all at
// once. The members of each are a stride apart in the world.
func Within(op collectives.Op, ranks, stride int) collectives.Op {
	return collectives.Op(fmt.Sprintf("%s/%dx%d", op, ranks, stride))
}

// Whole returns the collective of an operation from Within or Strained, or else the operation itself.
func Whole(op collectives.Op) collectives.Op {
	name, _, _ := strings.Cut(string(Unstrained(op)), "/")
	return collectives.Op(name)
}

// Strained returns a collective as programs may call it to its disadvantage: a nonblocking one with
// computing before its wait, and a v-form with blocks from nothing to twice the size. Others have no such form.
func Strained(op collectives.Op) (collectives.Op, bool) {
	d := op.Describe()
	if d.Nonblocking {
		return op + "+overlapped", true
	}
	return op + "+skewed", d.Uneven && !d.Reduces
}

// Unstrained returns the collective of an operation from Strained, or else the operation itself.
func Unstrained(op collectives.Op) collectives.Op {
	name, _, _ := strings.Cut(string(op), "+")
	return collectives.Op(name)
}

// A Replay is a program's pattern of messages. A rank posts all that it has in a
// round, and waits for them before the next.
type Replay []Message

// A Message is one of a Replay's, which lists them by round.
type Message struct {
	Round int `json:"round"`
	From  int `json:"from"`
	To    int `json:"to"`
}

func (r Replay) text() []byte {
	var text bytes.Buffer
	fmt.Fprintln(&text, len(r))
	for _, m := range r {
		fmt.Fprintln(&text, m.Round, m.From, m.To)
	}
	return text.Bytes()
}
