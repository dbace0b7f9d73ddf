package tuning

// What a sweep may take beyond its budget. A job's time limit allows for both.
const (
	// OverrunShare of the budget may go on what must not be left undone.
	OverrunShare = 0.25
	// FreeStarts failed starts are not charged to the budget. One hang can be as long as all of it.
	FreeStarts = 4
)
