// Package disk tells how much room a file system has.
package disk

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// Free returns the bytes that any user can still write where a path is. It knows nothing of quotas.
func Free(path string) (int64, error) {
	var volume unix.Statfs_t
	if err := unix.Statfs(path, &volume); err != nil {
		return 0, &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	return int64(volume.Bavail) * volume.Bsize, nil
}
