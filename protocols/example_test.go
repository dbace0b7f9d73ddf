package protocols_test

import (
	"fmt"
	"log"

	"switchpoint/protocols"
)

// Fit Hockney's model to both protocols, and find where rendezvous overtakes eager.
func ExampleCrossing_Fit() {
	var eager, rendezvous []protocols.Point
	for bytes := 1024; bytes <= 64<<10; bytes *= 2 {
		eager = append(eager, protocols.Point{Bytes: bytes, Micros: 1 + 0.0005*float64(bytes)})
		rendezvous = append(rendezvous, protocols.Point{Bytes: bytes, Micros: 7 + 0.0002*float64(bytes)})
	}
	var crossing protocols.Crossing
	if err := crossing.Fit(eager, rendezvous); err != nil {
		log.Panic(err)
	}
	fmt.Printf("rendezvous starts in %.0f us, and wins from %.0f kB\n", crossing.Rendezvous.Alpha, float64(crossing.Bytes)/1000)
	// Output: rendezvous starts in 7 us, and wins from 20 kB
}
