package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"switchpoint/internal/testbed"
)

func TestEachWayOfInstallingRunsTheMainJob(t *testing.T) {
	testbed.NeedFull(t)
	testbed.Need(t, "dpkg-deb")
	folder := t.TempDir()
	const install = `make -s -C "$0" install dist PREFIX="$1/made" DIST="$1/dist"
cd "$1"; mkdir tarball; tar -xf dist/*"$(uname -m)".tar.gz -C tarball --strip-components 1; dpkg-deb --extract dist/*.deb deb`
	builder := newUser(t, testbed.OpenMPI4(t))
	builder.env = os.Environ()
	builder.expect(0, builder.command("sh", "-ec", install, testbed.Root(), folder))
	for prefix, runsFrom := range map[string]string{"made": folder + "/made", "tarball": "/usr/local", "deb/usr": "/usr"} {
		u, root := newUser(t, testbed.OpenMPI4(t)), filepath.Join(folder, prefix)
		u.expect(0, u.command("sh", "-ec", `cd /; PATH=$0/bin:$PATH
switchpoint version | grep '^switchpoint [0-9]'
switchpoint sweep --ranks 2 --collectives bcast --sizes 8:1KiB --budget 12s
eval "$(switchpoint env --require)"; mpirun -n 2 true
cd "$0"; grep -Fx "ExecStart=$1/bin/switchpoint daemon" lib/systemd/system/switchpoint.service
zgrep -e -budget share/man/man1/switchpoint-sweep.1*
bash -n share/bash-completion/completions/switchpoint
switchpoint history --config share/doc/switchpoint/configs/config.toml`, root, runsFrom))
	}
}
