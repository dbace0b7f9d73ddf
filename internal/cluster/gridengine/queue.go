package gridengine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/usage"
)

// An execHost is what qhost says of one.
type execHost struct {
	Name   string `xml:"name,attr"`
	Values values `xml:"hostvalue"`
	Queues []struct {
		Name   string `xml:"name,attr"`
		Values values `xml:"queuevalue"`
	} `xml:"queue"`
}

type value struct {
	Name string `xml:"name,attr"`
	Text string `xml:",chardata"`
}

type values []value

func (v values) text(name string) string {
	if i := slices.IndexFunc(v, func(v value) bool { return v.Name == name }); i >= 0 {
		return v[i].Text
	}
	return ""
}

func (v values) number(name string) int {
	number, _ := strconv.Atoi(v.text(name)) // "-" is not known
	return number
}

// outOfService are the states of a queue instance that is disabled, unreachable, in error, misconfigured or orphaned.
const outOfService = "duEco"

func (s Scheduler) Partition(ctx context.Context, name string) (p cluster.Partition, err error) {
	answer, err := query[struct {
		Hosts []execHost `xml:"host"`
	}](ctx, s, "qhost", "-q")
	if err != nil {
		return p, err
	}
	var names []string
	for _, host := range answer.Hosts {
		for _, queue := range host.Queues {
			slots := queue.Values.number("slots")
			if names = append(names, queue.Name); queue.Name != name || slots == 0 || strings.ContainsAny(queue.Values.text("state_string"), outOfService) {
				continue
			}
			p.Add(1, host.Values.number("m_socket"), min(slots, cmp.Or(host.Values.number("m_core"), slots)))
			if p.Terms.Slots = min(cmp.Or(p.Terms.Slots, slots), slots); s.Holds(host.Name) {
				p.Held++
			}
		}
	}
	switch slices.Sort(names); {
	case !slices.Contains(names, name):
		return p, usage.Mark(fmt.Errorf("there is no queue %q in Grid Engine: choose from %v, or give its hosts with --hostfile", name, slices.Compact(names)))
	case p.Nodes == 0:
		return p, fmt.Errorf("no host of queue %q is in service: see 'qstat -f -explain E'", name)
	}
	queue, err := s.show(ctx, "-sq", name)
	if err != nil {
		return p, err
	}
	// What follows a comma is for single hosts.
	limit, _, _ := strings.Cut(attribute(queue, "h_rt"), ",")
	p.MaxTime = cluster.ParseTime(limit)
	if p.Terms.Environment, err = s.parallelEnvironment(ctx, name, attribute(queue, "pe_list"), p.Terms.Slots); err != nil {
		return p, err
	}
	if p.Terms.Exclusive, err = s.exclusive(ctx); p.Terms.Exclusive == "" {
		p.Terms.Caveat = "Grid Engine has no exclusive resource here, so the job may share hosts with others: define one with 'qconf -mc'."
	}
	return p, err
}

// show returns the lines of an object. qconf breaks long ones.
func (s Scheduler) show(ctx context.Context, args ...string) ([]string, error) {
	text, err := s.Run(ctx, append([]string{"qconf"}, args...)...)
	return strings.Split(strings.ReplaceAll(text, "\\\n", ""), "\n"), err
}

func attribute(object []string, name string) string {
	for _, line := range object {
		if rest, isIt := strings.CutPrefix(line, name+" "); isIt {
			return strings.TrimSpace(rest)
		}
	}
	return ""
}

// parallelEnvironment returns one of a queue's that fills whole hosts, and lets a launcher start ranks on them if any does.
func (s Scheduler) parallelEnvironment(ctx context.Context, queue, list string, slots int) (best string, err error) {
	highest := 0
	for _, name := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(" ,[]", r) }) {
		if name = name[strings.Index(name, "=")+1:]; name == "NONE" {
			continue
		}
		pe, err := s.show(ctx, "-sp", name)
		if err != nil {
			return "", err
		}
		worth := 1 + slices.Index([]string{"$fill_up", strconv.Itoa(slots)}, attribute(pe, "allocation_rule"))
		if worth > 0 && attribute(pe, "control_slaves") == "TRUE" {
			worth += 2
		}
		if worth > highest {
			best, highest = name, worth
		}
	}
	if best == "" {
		return "", usage.Mark(fmt.Errorf("queue %q has no parallel environment that fills whole hosts: add one whose allocation_rule is $fill_up or %d", queue, slots))
	}
	return best, nil
}

func (s Scheduler) exclusive(ctx context.Context) (string, error) {
	complexes, err := s.show(ctx, "-sc")
	for _, line := range complexes {
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == "EXCL" {
			return fields[0], err
		}
	}
	return "", err
}
