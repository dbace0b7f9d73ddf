package bench

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"switchpoint/internal/sys/proc"
)

// An outputReader parses the benchmark's output as it arrives.
type outputReader struct {
	trials []Trial
	// expect is told how long the next line may take.
	expect func(time.Duration)

	launch       Launch
	worldSize    int
	severalHosts bool
	ready, ended bool
	chatter      proc.Messages
	partial      []byte
	err          error
}

func (r *outputReader) Write(p []byte) (int, error) {
	r.partial = append(r.partial, p...)
	for {
		line, rest, complete := bytes.Cut(r.partial, []byte("\n"))
		if !complete {
			return len(p), nil
		}
		r.partial = rest
		if err := r.parse(string(line)); err != nil && r.err == nil {
			r.err = fmt.Errorf("cannot read the benchmark's line %q: %w", line, err)
		}
	}
}

func (r *outputReader) parse(line string) (err error) {
	// A site may have its launcher put a tag or a time before each line.
	_, record, _ := strings.Cut(line, "@")
	kind, fields, _ := strings.Cut(record, " ")
	switch kind {
	case "rank":
		return r.parseRank(fields)
	case "sockets":
		if last := len(r.launch.Ranks) - 1; last >= 0 {
			r.launch.Ranks[last].Sockets, err = strconv.Atoi(fields)
		}
		return err
	case "ready":
		r.ready = true
		r.worldSize, err = strconv.Atoi(fields)
	case "result":
		err = r.parseResult(fields)
	case "health":
		var fitness Fitness
		_, err = fmt.Sscan(fields, &fitness.Work, &fitness.Link)
		r.launch.Fitness = append(r.launch.Fitness, fitness)
	case "fabric":
		var fabric Fabric
		fabric, err = parseFabric(fields)
		r.launch.Fabrics = append(r.launch.Fabrics, fabric)
	case "end":
		r.ended = true
	default:
		_, err = fmt.Fprintln(&r.chatter, line)
		return err
	}
	if next := len(r.launch.Samples); next < len(r.trials) && !r.ended {
		r.expect(r.trials[next].Limit)
	} else {
		r.expect(exitLimit)
	}
	return err
}

func (r *outputReader) parseRank(fields string) error {
	var rank Rank
	var cores string
	if _, err := fmt.Sscan(fields, &rank.Host, &rank.Kernel, &cores, &rank.MemoryBytes); err != nil {
		return err
	}
	rank.Processor = strings.Join(strings.Fields(fields)[4:], " ")
	for text := range strings.SplitSeq(cores, ",") {
		core, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		rank.Cores = append(rank.Cores, core)
	}
	r.launch.Ranks = append(r.launch.Ranks, rank)
	r.severalHosts = r.severalHosts || rank.Host != r.launch.Ranks[0].Host
	return nil
}

func (r *outputReader) parseResult(fields string) error {
	if len(r.launch.Samples) == len(r.trials) {
		return nil // from separate one-rank jobs, which Run reports
	}
	sample := Sample{Trial: r.trials[len(r.launch.Samples)]}
	var wall float64
	_, err := fmt.Sscan(fields, &sample.Wrong, &sample.Value, &sample.Calls, &sample.TripBefore, &sample.TripAfter, &wall)
	sample.Wall = time.Duration(wall * float64(time.Second))
	if sample.Task == Time && r.severalHosts {
		sample.TripBefore, sample.TripAfter = 0, 0
	}
	r.launch.Samples = append(r.launch.Samples, sample)
	return err
}
