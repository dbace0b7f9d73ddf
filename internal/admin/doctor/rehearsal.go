package doctor

import (
	"fmt"
	"maps"
	"slices"

	"switchpoint/bench"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/sweep/health"
	"switchpoint/internal/sys/units"
)

// leastLocked is a limit on locked memory that RDMA's buffers and registered messages fit in.
const leastLocked = 1 << 30

// rehearsed says what a sweep would meet. An error already names its remedy.
func rehearsed(r batch.Rehearsal, err error) []Finding {
	if err != nil {
		return []Finding{{"mpi", Failed, err.Error()}}
	}
	findings := []Finding{{"mpi", OK, fmt.Sprintf("%s (%s) builds the benchmark and starts it on %d host(s)", r.Library, r.Launcher, r.Hosts)}}
	for _, note := range r.Notes {
		findings = append(findings, Finding{"hosts", Warning, note})
	}
	if len(r.Fabrics) == 0 {
		return findings
	}
	return append(findings, Finding{"home", OK, "the hosts run the benchmark from the home"}, worst(r.Fabrics, fabric), worst(r.Fabrics, limits))
}

// worst returns the first host's finding, unless another's is a fault.
func worst(fabrics map[string]bench.Fabric, check func(host string, f bench.Fabric) Finding) (found Finding) {
	for _, host := range slices.Sorted(maps.Keys(fabrics)) {
		if finding := check(host, fabrics[host]); found.Status == "" || found.Status == OK && finding.Status != OK {
			found = finding
		}
	}
	return found
}

func fabric(host string, f bench.Fabric) Finding {
	layer := ""
	if f.UCX {
		layer = ", through UCX"
	} else if f.Provider != "" {
		layer = fmt.Sprintf(", with libfabric's %s open", f.Provider)
	}
	switch isTCP := health.IsTCP(f); {
	case isTCP && f.Adapter != "":
		return Finding{"fabric", Warning, fmt.Sprintf("%s has the adapter %s, but its messages go over TCP at %s%s. A sweep would tune that: "+
			"check the library's build, the adapter's link, and any pml, btl, UCX_TLS or FI_PROVIDER that is set", host, f.Adapter, f.Address, layer)}
	case isTCP:
		return Finding{"fabric", OK, fmt.Sprintf("messages go over TCP, on %s at %s%s", host, f.Address, layer)}
	case f.Device != "":
		return Finding{"fabric", OK, fmt.Sprintf("messages go over RDMA, on %s by %s%s", host, f.Device, layer)}
	}
	return Finding{"fabric", Warning, fmt.Sprintf("the messages of %s go over neither TCP nor a known adapter%s: check that the hosts are separate machines", host, layer)}
}

func limits(host string, f bench.Fabric) Finding {
	if f.LockedBytes < 0 {
		return Finding{"limits", OK, "ranks may lock any amount of memory"}
	}
	text := fmt.Sprintf("ranks on %s may lock %s of memory", host, units.Bytes(int(f.LockedBytes)))
	if f.LockedBytes >= leastLocked || f.Adapter == "" {
		return Finding{"limits", OK, text}
	}
	return Finding{"limits", Failed, text + ", which is too little for RDMA: set LimitMEMLOCK=infinity for the service that starts them, such as slurmd or sshd"}
}
