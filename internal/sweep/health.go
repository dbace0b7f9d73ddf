package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sweep/health"
	"switchpoint/tuner"
)

// closingTimeouts is the time limit of the check after a sweep, in launch timeouts.
// It is short, since a batch job's time may be nearly up.
const closingTimeouts = 3

// unfit returns the faults of the hosts that Survey left out.
func (m *Machine) unfit() []health.Fault {
	return slices.DeleteFunc(slices.Clone(m.health.Faults), func(f health.Fault) bool { return !f.Unfit })
}

// tooFew is the error for a sweep that needs the hosts that Survey left out.
func (m *Machine) tooFew() error {
	return errors.Join(health.Error(m.unfit()),
		fmt.Errorf("too few hosts are left (%d): mend the others, or take them out of service", len(m.Hosts)))
}

// openingNotes says what Survey found wrong.
func (m *Machine) openingNotes() []string {
	kept := slices.DeleteFunc(slices.Clone(m.health.Faults), func(f health.Fault) bool { return f.Unfit })
	notes := slices.Concat(notesOn("Left a host out", m.unfit()), notesOn("Kept a slow host, which may affect the times", kept))
	if m.health.Undecided != nil {
		notes = append(notes, fmt.Sprintf("The check for slow hosts did not finish: %v.", m.health.Undecided))
	}
	return notes
}

// closingNotes names the hosts that have become slow since Survey. Whatever it
// meets, the sweep's result stands.
func (m *Machine) closingNotes(ctx context.Context) []string {
	ctx, cancel := context.WithTimeoutCause(ctx, closingTimeouts*m.StartLimit, errors.New("it ran out of time"))
	defer cancel()
	slow, err := m.checker(1).Slow(ctx, namesOf(m.Hosts))
	if err != nil {
		return []string{fmt.Sprintf("The check for slow hosts at the end of the sweep did not finish: %v.", err)}
	}
	slow = slices.DeleteFunc(slow, func(now health.Fault) bool {
		return !now.Unfit && slices.ContainsFunc(m.health.Faults, func(before health.Fault) bool { return before.Host == now.Host })
	})
	return notesOn("A host became slow during the sweep, so sweep again once it is mended", slow)
}

// nameBroken adds to the error of a sweep whose launches stopped starting which hosts are at fault.
func (m *Machine) nameBroken(ctx context.Context, err error) error {
	stuck, ok := errors.AsType[*tuner.StartError](err)
	if !ok {
		return err
	}
	hosts := namesOf(cluster.Assign(m.Hosts[stuck.FirstNode:], stuck.Layout))
	if len(hosts) == 1 {
		return fmt.Errorf("on %s, %w", hosts[0], err)
	}
	// With the layout's own ranks per node, since a host may still manage one.
	broken, searchErr := m.checker(stuck.Layout.PPN).Broken(ctx, hosts)
	if len(broken) == 0 {
		return errors.Join(err, cmp.Or(searchErr, fmt.Errorf("no single host of the %d was found to be at fault", len(hosts))))
	}
	return errors.Join(err, health.Error(broken),
		errors.New("mend it and run 'switchpoint sweep --resume', or sweep again to go on without it"))
}

func notesOn(consequence string, faults []health.Fault) (notes []string) {
	for _, sentence := range health.Describe(faults) {
		notes = append(notes, fmt.Sprintf("%s: %s.", consequence, sentence))
	}
	return notes
}
