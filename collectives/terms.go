package collectives

import "math"

// A call is a collective on p ranks with m bytes a rank.
type call struct {
	Network
	p, m             float64
	segments, fanout float64
	// combines says that each message is reduced where it arrives.
	combines bool
}

func (c call) sized(m float64) call { c.m = m; return c }
func (c call) reducing() call       { c.combines = true; return c }
func (c call) blocks() call         { return c.sized(c.m / c.p) }
func (c call) total() call          { return c.sized(c.m * c.p) }
func (c call) segment() float64     { return c.m / c.segments }

func (c call) halved() call {
	c.m, c.segments = c.m/2, math.Ceil(c.segments/2)
	return c
}

// steps is log2(p) rounded up, and wholeSteps the same rounded down.
func (c call) steps() float64      { return math.Ceil(math.Log2(c.p)) }
func (c call) wholeSteps() float64 { return math.Floor(math.Log2(c.p)) }

// phases is how often a segmented ring goes round.
func (c call) phases() float64 { return max(1, math.Round(c.segments/c.p)) }

func (c call) combining(bytes float64) float64 {
	if !c.combines {
		return 0
	}
	return c.Reduce(bytes)
}

// hop is one message, or an exchange of two over a full-duplex link.
func (c call) hop(bytes float64) float64 { return c.Send(bytes) + c.combining(bytes) }

// fan is k messages that share one rank's link.
func (c call) fan(k, bytes float64) float64 { return c.hop(bytes) + (k-1)*c.beat(bytes) }

// beat is what one more message adds to a stream of them.
func (c call) beat(bytes float64) float64 { return c.Gap(bytes) + c.combining(bytes) }

// linear has one rank talk to all others at once, and ring to one a step.
func (c call) linear() float64 { return c.fan(c.p-1, c.m) }
func (c call) ring() float64   { return (c.p - 1) * c.hop(c.m) }

// stream adds to the first segment's way through a tree the pace of the other
// segments, which the rank with the most children sets.
func (c call) stream(first, children float64) float64 {
	return first + (c.segments-1)*children*c.beat(c.segment())
}

// chains hang k chains of like length from the root.
func (c call) chains(k float64) float64 {
	k = min(k, c.p-1)
	return c.stream(c.fan(k, c.segment())+(math.Ceil((c.p-1)/k)-1)*c.hop(c.segment()), k)
}

// binary fills a tree level by level. On the last, every parent gets one child
// before any gets two.
func (c call) binary() float64 {
	depth := c.wholeSteps()
	leaves, parents := c.p-math.Exp2(depth)+1, math.Exp2(depth-1)
	first := (depth-1)*c.fan(2, c.segment()) + c.fan(math.Ceil(leaves/parents), c.segment())
	return c.stream(first, min(2, c.p-1))
}

// knomial follows the largest subtree of a tree with the given radix.
func (c call) knomial(radix float64) float64 {
	var first, most float64
	for size := c.p; size > 1; {
		var children, largest float64
		for step := 1.0; step < size; step *= radix {
			children += min(radix-1, math.Ceil(size/step)-1)
			largest = max(largest, min(step, size-step))
		}
		first, most, size = first+c.fan(children, c.segment()), max(most, children), largest
	}
	return c.stream(first, most)
}

// binomialReduce is quicker than the same tree's bcast: children with less
// below them are ready sooner, and so take turns on their parent's link.
func (c call) binomialReduce() float64 {
	c = c.reducing()
	return c.stream(c.steps()*c.hop(c.segment()), c.steps())
}

// doubling exchanges 1, 2, 4... blocks until each rank has all p.
func (c call) doubling() (micros float64) {
	for have := 1.0; have < c.p; have *= 2 {
		micros += c.Send(min(have, c.p-have) * c.m)
	}
	return micros
}

// sparbit is doubling with each block in a message of its own.
func (c call) sparbit() float64 { return c.steps()*c.Send(c.m) + (c.p-1-c.steps())*c.Gap(c.m) }

// binomialBlocks gathers or scatters a block a rank, in doubling's messages.
func (c call) binomialBlocks() float64 { return c.doubling() }

// halving exchanges a half, a quarter... of the vector.
func (c call) halving() (micros float64) {
	for step := range int(c.wholeSteps()) {
		micros += c.hop(c.m / math.Exp2(float64(step+1)))
	}
	return micros
}

// folding is what ranks beyond a power of two add: they hand in their data
// before the others start, and get their result back at the end.
func (c call) folding(in, back float64) float64 {
	if c.steps() == c.wholeSteps() {
		return 0
	}
	return c.reducing().hop(in) + c.Send(back)
}

func (c call) among(ranks float64) call { c.p = ranks; return c }

func (c call) radix() float64 { return min(max(c.fanout, 2), c.p) }

// radixSteps is how many rounds reach all ranks when each multiplies them by the radix.
func (c call) radixSteps() float64 { return math.Ceil(math.Log(c.p)/math.Log(c.radix()) - 1e-9) }

func (c call) radixBarrier() float64 { return c.radixSteps() * c.sized(0).among(c.radix()).linear() }

// kary sends segments down a tree in which each parent has fanout children.
func (c call) kary() float64 {
	children := min(max(c.fanout, 2), c.p-1)
	depth := math.Ceil(math.Log(c.p*(max(children, 2)-1)+1)/math.Log(max(children, 2))-1e-9) - 1
	segment := c.sized(c.m / c.segments).among(children + 1)
	return depth*segment.linear() + (c.segments-1)*children*c.Gap(segment.m)
}

func (c call) bruckAlltoall() float64 { return c.steps() * c.Send(math.Floor(c.p/2)*c.m) }
