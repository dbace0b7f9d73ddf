package bench

import (
	"fmt"
	"strings"
)

// A Fabric is how a rank's messages travelled in a Health trial. What is not there is empty.
type Fabric struct {
	// TCPBytes came in on its busiest socket, which has this Address.
	TCPBytes int64
	Address  string
	// Device is the file of an RDMA adapter that it has open, and Adapter one that its node has.
	Device, Adapter string
	// Provider is the last that was opened of libfabric's, such as "tcp;ofi_rxm".
	Provider string
	// UCX says that it has made an endpoint of UCX's.
	UCX bool
	// LockedBytes is its limit on locked memory, or -1 if it has none.
	LockedBytes int64
}

// IsLibfabric reports whether libfabric carries the messages. Open MPI also opens providers that it then passes over.
func (f Fabric) IsLibfabric() bool { return f.Provider != "" && !f.UCX }

func parseFabric(fields string) (f Fabric, err error) {
	_, err = fmt.Sscan(fields, &f.TCPBytes, &f.Address, &f.Device, &f.Adapter, &f.Provider, &f.UCX, &f.LockedBytes)
	for _, text := range []*string{&f.Address, &f.Device, &f.Adapter, &f.Provider} {
		*text = strings.TrimPrefix(*text, "-")
	}
	return f, err
}
