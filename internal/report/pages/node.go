package pages

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning/node"
)

// OfNode lays out one survey.
func OfNode(survey node.Survey) Document {
	return Document{Title: "A node of " + survey.Partition, Subtitle: "survey " + survey.ID, Sections: []Section{nodeSection(survey)}}
}

func rate(bytesPerSecond float64) string {
	if bytesPerSecond == 0 {
		return "-"
	}
	return humanize.SIWithDigits(bytesPerSecond, 1, "B/s")
}

func nodeSection(survey node.Survey) Section {
	s := section("Memory and threads of " + survey.Host)
	if survey.Fixture {
		s.Blocks = append(s.Blocks, Block{Warning: "The NUMA domains are a fixture's. Nothing was bound, so their figures say nothing about such a node."})
	}
	processors := Table{Head: []string{"Processor", "Triad", "Latency", "Launch", "8 B to it", "To it", "From it"}}
	constructs := Table{Head: []string{"Construct"}}
	for i, p := range survey.Processors {
		processors.add(p.Name, rate(p.BytesPerSecond), fmt.Sprintf("%.0f ns", p.Nanoseconds), units.Micros(p.LaunchMicros), units.Micros(p.TransferMicros), rate(p.ToDevice), rate(p.FromDevice))
		constructs.Head = append(constructs.Head, p.Name)
		for k, c := range p.Constructs {
			if i == 0 {
				constructs.add(c.Name)
			}
			constructs.Rows[k] = append(constructs.Rows[k], Cell{Text: units.Micros(c.Micros)})
		}
	}
	paths := Table{Title: "NUMA domains", Head: []string{"Cores of domain", "Memory of domain", "Triad", "Latency"}}
	for _, p := range survey.Paths {
		paths.add(strconv.Itoa(p.From), strconv.Itoa(p.To), rate(p.BytesPerSecond), fmt.Sprintf("%.0f ns", p.Nanoseconds))
	}
	caches := Table{Head: []string{"Working set", "Updated at"}}
	for _, set := range survey.Caches {
		caches.add(units.Bytes(int(set.Bytes)), rate(set.BytesPerSecond))
	}
	patterns := Table{Head: []string{"Producers of tasks", "First touch", "Triad", "Gain"}}
	for _, p := range survey.Patterns {
		patterns.add(p.Producers, p.FirstTouch, rate(p.BytesPerSecond), gainText(&p.Gain))
	}
	for _, table := range []Table{processors, paths, caches, constructs, patterns} {
		s.table(table)
	}
	if best := survey.Patterns[survey.Best]; survey.Best == 0 {
		s.say("No pattern of tasks is clearly faster here than the simplest: one producer, and serial first touch.")
	} else {
		s.say("What suits this node: %s first touch, and for producers of tasks, %s.", best.FirstTouch, best.Producers)
	}
	s.say("%s", strings.Join(append([]string{"Each array has " + units.Bytes(int(survey.ArrayBytes)) + "."}, survey.Notes...), " "))
	return s
}
