package site

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/sys/jsonfile"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
)

// What "run --app" needs is kept outside the history, since jobs never open that.
func (h Home) app(name string) string {
	return filepath.Join(string(h), "apps", "app-"+url.QueryEscape(name))
}

// Hybrid returns the file of an application's last hybrid race on a partition.
func (h Home) Hybrid(app, partition string) string {
	return filepath.Join(h.app(app), "hybrid-"+url.QueryEscape(partition)+".json")
}

func (h Home) traffic(app string) string { return filepath.Join(h.app(app), "traffic") }

func (h Home) keepTraffic(p profile.Profile) error {
	return jsonfile.Write(filepath.Join(h.traffic(p.Name), fmt.Sprint(p.Ranks, ".json")),
		profile.Profile{Format: p.Format, ID: p.ID, Created: p.Created, Run: profile.Run{Layout: p.Layout, Traffic: p.Traffic}})
}

// Traffic returns an application's newest on some ranks, or on any for 0.
func (h Home) Traffic(app string, ranks int) (profile.Run, error) {
	var newest profile.Profile
	entries, _ := os.ReadDir(h.traffic(app)) // then there is none
	for _, entry := range entries {
		if count, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".json")); err != nil || ranks > 0 && count != ranks {
			continue
		}
		var p profile.Profile
		path := filepath.Join(h.traffic(app), entry.Name())
		if err := jsonfile.ReadUpTo(path, &p, &p.Format, profile.Format, "profile the program again"); err != nil {
			return profile.Run{}, err
		} else if p.Created.After(newest.Created) {
			newest = p
		}
	}
	if newest.ID == "" {
		return profile.Run{}, fmt.Errorf("there is no profile of %q on %s: run 'switchpoint app profile --name %s -- mpirun ...'",
			app, tuning.Layout{Ranks: ranks}, shellescape.Quote(app))
	}
	return newest.Run, nil
}
