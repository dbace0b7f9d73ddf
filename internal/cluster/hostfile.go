// Package cluster works out where ranks run: the hosts that there are, and the
// layouts that fill them.
package cluster

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/sys/textfile"
)

const (
	maxHostfileBytes = 4 << 20
	// MaxRanks bounds slot and rank counts.
	MaxRanks = 1 << 20
)

// A Host is a node, and how many ranks it takes. Slots is 0 if that is not known.
type Host struct {
	Name  string `json:"name"`
	Slots int    `json:"slots"`
}

// Local is this machine alone.
func Local() []Host { return []Host{{Name: "localhost"}} }

var (
	hostName   = regexp.MustCompile(`^([A-Za-z0-9_.-]+@)?[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	spacedSign = regexp.MustCompile(`\s*=\s*`)
	loginKey   = regexp.MustCompile(`[ \t](user|username|user[-_]name|port|ifhn|binding)[ \t]*=[ \t]*[^\s#]+`)
)

// ReadHostfile reads lines of "host", "host slots=N" or "host:N". A host that
// is listed again gains slots, as in a PBS node file.
func ReadHostfile(path string) ([]Host, error) {
	text, err := textfile.Read(path, maxHostfileBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the hostfile: %w", err)
	}
	listed, err := parseHostfile(path, text)
	if err == nil && len(listed) == 0 {
		err = fmt.Errorf("%s names no host: write one to a line, like \"node1 slots=32\"", path)
	}
	return Merge(listed), err
}

// ListedHosts returns the lines of a hostfile that is meant for a launcher, less what does not place ranks.
func ListedHosts(path string) ([]Host, error) {
	text, err := Peek(path)
	if err != nil {
		return nil, err
	}
	return parseHostfile(path, loginKey.ReplaceAllString(text, ""))
}

// Peek returns the text of a file that a launcher has yet to read. It leaves a pipe alone, which can be read only once.
func Peek(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a plain file", path)
	}
	return textfile.Read(path, maxHostfileBytes)
}

// PeekPrograms returns the arguments in a file that has a program's on each line.
func PeekPrograms(path string) (programs [][]string, err error) {
	text, err := Peek(path)
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		programs = append(programs, Programs(strings.Fields(line))...)
	}
	return programs, err
}

func parseHostfile(path, text string) (listed []Host, err error) {
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if strings.TrimSpace(line) == "" {
			continue
		}
		host, err := parseHost(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		listed = append(listed, host)
	}
	return listed, nil
}

// Merge adds up the slots of hosts that are listed more than once.
func Merge(listed []Host) []Host {
	var hosts []Host
	position := map[string]int{}
	for _, host := range listed {
		if i, seen := position[host.Name]; seen {
			hosts[i].Slots = max(hosts[i].Slots, 1) + max(host.Slots, 1)
			continue
		}
		position[host.Name] = len(hosts)
		hosts = append(hosts, host)
	}
	return hosts
}

// parseHost reads one host, as on a line of a hostfile that is not blank.
func parseHost(line string) (Host, error) {
	fields := strings.Fields(spacedSign.ReplaceAllString(line, "="))
	name, slots, hasSlots := strings.Cut(fields[0], ":")
	if !hostName.MatchString(name) {
		return Host{}, fmt.Errorf("%q is not a host name: write one host to a line, like \"node1 slots=32\"", name)
	}
	options := fields[1:]
	if hasSlots {
		options = append(options, "slots="+slots)
	}
	host := Host{Name: name}
	for _, option := range options {
		key, value, _ := strings.Cut(option, "=")
		count, err := strconv.Atoi(value)
		isSlots := slices.Contains([]string{"slots", "cpu", "count"}, key)
		switch {
		case !isSlots && key != "max_slots" && key != "max-slots":
			return Host{}, fmt.Errorf("cannot read %q: after the host come only slots=N and max_slots=N", option)
		case err != nil || count < 1 || count > MaxRanks:
			return Host{}, fmt.Errorf("bad %q: the count must be a whole number from 1 to %d", option, MaxRanks)
		case isSlots || host.Slots == 0:
			host.Slots = count
		}
	}
	return host, nil
}

// ParseHosts reads a launcher's "a,b:2", where a host without a count has one slot.
func ParseHosts(list string) (hosts []Host, err error) {
	for _, item := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		host, err := parseHost(item)
		if err != nil {
			return nil, Unfollowed(item)
		}
		hosts = append(hosts, Host{Name: host.Name, Slots: max(host.Slots, 1)})
	}
	return hosts, nil
}
