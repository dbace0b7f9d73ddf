package tuning

import (
	"fmt"
	"strconv"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/sys/units"
	"switchpoint/protocols"
)

// A Knob is a runtime parameter that a sweep may set.
type Knob struct {
	// Name is its environment variable, which must reach every rank.
	Name string `json:"name"`
	// Values are those worth trying. Ordered ones ascend.
	Values  []string `json:"values"`
	Ordered bool     `json:"ordered,omitempty"`
	// Controls are the names under which a rank may be able to read it back.
	Controls []string `json:"controls"`

	// Transport, Layer and Op, where set, are what must be in use for it to have any effect.
	Transport protocols.Transport `json:"transport,omitempty"`
	Layer     string              `json:"layer,omitempty"`
	Op        collectives.Op      `json:"collective,omitempty"`
	MinRanks  int                 `json:"min_ranks,omitempty"`
	// Clash names a knob that must keep its default beside this one.
	Clash string `json:"clash,omitempty"`

	// Safety is the safest level whose promise it keeps, and Reason says why.
	Safety collectives.Safety `json:"safety"`
	Reason string             `json:"reason"`

	// Memory is the bytes that a rank may need for each unit of the value, and each peer.
	Memory int `json:"memory_per_unit,omitempty"`
	// Price is anything else that it costs, in words.
	Price string `json:"price,omitempty"`
	// Thread says that it starts a thread, which needs a core that the job leaves idle.
	Thread bool `json:"thread,omitempty"`
	// NearOnly says that it may gain between cores that share a cache, and lose much between others.
	NearOnly bool `json:"near_only,omitempty"`
	// Untested says that it is known only from its manual.
	Untested bool `json:"untested,omitempty"`
	// Site says that it comes from the configuration.
	Site bool `json:"site,omitempty"`
}

// At returns the setting of a value.
func (k Knob) At(value string) Setting {
	return Setting{Name: k.Name, Value: value, Transport: k.Transport, Op: k.Op, Safety: k.Safety, Memory: k.MemoryOf(value)}
}

// MemoryOf returns the bytes that a rank may need for each peer under a value.
func (k Knob) MemoryOf(value string) int {
	number, _ := strconv.Atoi(value) // a word takes none
	return k.Memory * max(number, 0)
}

// PriceOf says what a value costs.
func (k Knob) PriceOf(value string) string {
	var parts []string
	if bytes := k.MemoryOf(value); bytes > 0 {
		parts = append(parts, fmt.Sprintf("up to %s of memory for each peer", units.Bytes(bytes)))
	}
	if k.Thread {
		parts = append(parts, "a core for each rank's thread")
	}
	if k.Price != "" {
		parts = append(parts, k.Price)
	}
	switch {
	case parts != nil:
		return strings.Join(parts, "; ")
	case k.Site:
		return "not stated"
	}
	return "none"
}
