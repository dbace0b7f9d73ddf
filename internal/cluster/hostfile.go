// Package cluster works out where ranks run: the hosts that there are, and the
// layouts that fill them.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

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
	Access
}

// Access is what a hostfile tells a launcher of a host, other than its slots.
type Access struct {
	User      string `json:"user,omitempty"`
	Port      string `json:"port,omitempty"`
	Interface string `json:"interface,omitempty"`
	Binding   string `json:"binding,omitempty"`
}

// Keys are a launcher's names for the fields of an Access. It has no use for those that are empty.
type Keys Access

// Write returns the keys and values that follow a host in the launcher's hostfile, and the values that it has no key for.
func (k Keys) Write(a Access) (text string, unused []string) {
	for _, pair := range [][3]string{{k.User, a.User, "user"}, {k.Port, a.Port, "port"}, {k.Interface, a.Interface, "ifhn"}, {k.Binding, a.Binding, "binding"}} {
		if key, value := pair[0], pair[1]; value != "" && key != "" {
			text += " " + key + "=" + value
		} else if value != "" {
			unused = append(unused, pair[2])
		}
	}
	return text, unused
}

// Local is this machine alone.
func Local() []Host { return []Host{{Name: "localhost"}} }

var (
	hostName     = regexp.MustCompile(`^([A-Za-z0-9_][A-Za-z0-9_.-]*@)?[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	keyValue     = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:,+-]*$`)
	spacedSign   = regexp.MustCompile(`\s*=\s*`)
	comment      = regexp.MustCompile(`(?s)#[^\n]*|//[^\n]*|/\*.*?\*/`)
	mostSlotsKey = regexp.MustCompile(`^(max[-_](slots|cpu|count)|(slots|cpu|count)[-_]max)$`)
)

// ReadHostfile reads one of Open MPI's or Hydra's. A host that is listed again gains slots, as in a PBS node file.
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

// ListedHosts returns the lines of a hostfile that is meant for a launcher.
func ListedHosts(path string) ([]Host, error) {
	text, err := Peek(path)
	if err != nil {
		return nil, err
	}
	return parseHostfile(path, text)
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
	text = comment.ReplaceAllStringFunc(text, func(c string) string { return " " + strings.Repeat("\n", strings.Count(c, "\n")) })
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		host, err := parseHost(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		} else if host.Slots != noSlots {
			listed = append(listed, host)
		}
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

// noSlots marks a host with "slots=0", which is listed but gets no rank.
const noSlots = -1

// parseHost reads one host, as on a line of a hostfile that is not blank.
func parseHost(line string) (host Host, err error) {
	fields := strings.Fields(spacedSign.ReplaceAllString(line, "="))
	host.Name, fields = fields[0], fields[1:]
	if address, err := netip.ParseAddr(host.Name); err != nil || address.Zone() != "" {
		name, slots, hasSlots := strings.Cut(host.Name, ":")
		switch host.Name = name; {
		case name == "rank" && len(fields) > 0 && unicode.IsDigit(rune(fields[0][0])):
			return host, errors.New("this is a line of a rankfile: give a hostfile, with lines like \"node1 slots=32\"")
		case strings.HasPrefix(name, "+") || strings.HasPrefix(name, "^"):
			return host, fmt.Errorf("%.40q depends on a job's other hosts: list the hosts that are to be used by their names", name)
		case !hostName.MatchString(name):
			return host, fmt.Errorf("%.80q is not a host name: write one host to a line, like \"node1 slots=32\"", name)
		case hasSlots:
			fields = append(fields, "slots="+slots)
		}
	}
	for _, field := range fields {
		if err := host.set(field); err != nil {
			return host, err
		}
	}
	return host, nil
}

func (h *Host) set(field string) error {
	key, value, _ := strings.Cut(field, "=")
	isSlots := slices.Contains([]string{"slots", "cpu", "count"}, key)
	var text *string
	switch {
	case isSlots || mostSlotsKey.MatchString(key):
		count, err := strconv.Atoi(value)
		if err != nil || count < 0 || count > MaxRanks {
			return fmt.Errorf("bad %.80q: the count must be a whole number from 0 to %d", field, MaxRanks)
		} else if isSlots || h.Slots == 0 {
			h.Slots = cmp.Or(count, noSlots)
		}
		return nil
	case slices.Contains([]string{"user", "username", "user-name", "user_name"}, key):
		text = &h.User
	case key == "port":
		text = &h.Port
	case key == "ifhn":
		text = &h.Interface
	case key == "binding":
		text = &h.Binding
	default:
		return fmt.Errorf("cannot read %.80q: after the host come only slots, max_slots, username, port, ifhn and binding, each like slots=32", field)
	}
	if *text = value; !keyValue.MatchString(value) {
		return fmt.Errorf("bad %.80q: a value has only letters, digits and _ . : , + -", field)
	}
	return nil
}

// ParseHosts reads a launcher's "a,b:2", where a host without a count has one slot.
func ParseHosts(list string) (hosts []Host, err error) {
	for _, item := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		host, err := parseHost(item)
		if err != nil || host.Slots == noSlots {
			return nil, Unfollowed(item)
		}
		hosts = append(hosts, Host{Name: host.Name, Slots: max(host.Slots, 1)})
	}
	return hosts, nil
}
