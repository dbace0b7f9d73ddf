package hydra

import (
	"fmt"
	"strings"
	"testing"

	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/tuning"
)

func TestReadingACommand(t *testing.T) {
	for args, want := range map[string]tuning.Layout{
		"-n 4 ./app -n 9":                       {Ranks: 4, PPN: 4},
		"-genv A -n -np 2 a : -n 1 b":           {Ranks: 3, PPN: 3},
		"-hosts a,b -ppn 3 ./app":               {Ranks: 6, PPN: 3},
		"-hosts a,b,c -n 6 ./app":               {Ranks: 6, PPN: 2},
		"-genv A=1 -hosts a:4,b:4 -n 6 -l prog": {Ranks: 6, PPN: 4},
	} {
		if got := (Launcher{}).Forecast(strings.Fields(args), nil, schedulers.For(nil)); got.Layout != want || got.Doubt != nil {
			t.Errorf("%s: %v", args, got)
		}
	}
	got := UserSettings([]string{"X_A=0", "X_D=4", "Y=1"}, strings.Fields("-genv X_A 1 -env X_B=2 ./app -genv X_C 3"), "X_")
	if fmt.Sprint(got) != "[X_A=1 X_B=2 X_D=4]" {
		t.Error(got)
	}
}
