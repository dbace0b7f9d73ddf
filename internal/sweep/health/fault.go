package health

import (
	"errors"
	"fmt"
	"strings"

	"switchpoint/bench"
	"switchpoint/internal/sys/proc"
)

// mostDescribed faults get a sentence each. When a rack fails, the rest are only listed.
const mostDescribed = 4

// A Fault is what is wrong with a host.
type Fault struct {
	Host string
	// Unfit says that the host would stop every launch, or set its pace.
	Unfit           bool
	Finding, Remedy string
	// Messages are those of its last launch, if that failed.
	Messages string
}

func (f Fault) String() string { return f.Finding + "; " + f.Remedy }

// Describe returns a sentence for each of the first faults, and one that names the other hosts.
func Describe(faults []Fault) (sentences []string) {
	var others []string
	for i, fault := range faults {
		if i < mostDescribed {
			sentences = append(sentences, fault.String())
		} else {
			others = append(others, fault.Host)
		}
	}
	if len(others) > 0 {
		sentences = append(sentences, "these hosts are slow or broken too: "+strings.Join(others, ", "))
	}
	return sentences
}

// Error describes some faults, with the messages of the first. It returns nil for none.
func Error(faults []Fault) error {
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(Describe(faults), "\n") + proc.Quote(faults[0].Messages))
}

// A failure is a launch that did not pass.
type failure struct{ fault Fault }

func (f failure) Error() string { return Error([]Fault{f.fault}).Error() }

func (c Checker) failed(where string, launch bench.Launch) Fault {
	f := Fault{Host: where, Unfit: true, Messages: launch.Messages}
	if len(launch.Ranks) > 0 {
		f.Finding = fmt.Sprintf("cannot pass large messages on %s (the benchmark %s)", where, launch.Failure)
		f.Remedy = "check the link, its MTU and the limit on locked memory there"
		return f
	}
	cause := "the launcher failed"
	if launch.Failure == bench.Hung {
		cause = fmt.Sprintf("no answer within %s", c.Timeout)
	}
	f.Finding = fmt.Sprintf("cannot start ranks on %s (%s)", where, cause)
	f.Remedy = fmt.Sprintf("check that the launcher and the network work there, and that %s is visible there", c.Program)
	return f
}
