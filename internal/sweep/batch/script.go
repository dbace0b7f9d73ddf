package batch

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/google/renameio/v2"

	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/jsonfile"
)

// findModules defines the module command, which a daemon's or cron's
// environment lacks. The whole profile would also reset PATH. OpenHPC's script
// does nothing in a job, which it takes to have a login shell's environment.
const findModules = `for init in /etc/profile.d/*lmod.sh /etc/profile.d/modules.sh; do
	type module >/dev/null 2>&1 || [ ! -r "$init" ] || SLURM_NODELIST= PBS_NODEFILE= . "$init"
done
`

// setUp returns the Bash that brings a library into the environment, and exits if
// it cannot. Only the library's setup is shell code.
func setUp(library config.Library) string {
	if library.Setup == "" && len(library.Modules) == 0 {
		return ""
	}
	text := fmt.Sprintf("%sset -e\neval %s\n", findModules, shellescape.Quote(strings.ReplaceAll(library.Setup, "\r\n", "\n")))
	for _, module := range library.Modules {
		text += fmt.Sprintf("module load %s || exit\n", shellescape.Quote(module))
	}
	return text
}

// script marks a set-up that failed, since some schedulers forget how a job ended.
func (s spool) script(library config.Library) string {
	return fmt.Sprintf("#!/bin/bash\nexec >%s 2>&1 || exit\ntrap %s EXIT\n%sexec %s work %s\n",
		shellescape.Quote(s.path(logFile)), shellescape.Quote(": >"+shellescape.Quote(s.path(exitedFile))), setUp(library), shellescape.Quote(s.path(programFile)), shellescape.Quote(string(s)))
}

// fill gets a spool ready for a job. It gets a copy of this very program, which
// the nodes may not have and an upgrade must not change under it.
func (s spool) fill(o order) error {
	if err := os.MkdirAll(string(s), 0o755); err != nil {
		return err
	}
	return errors.Join(
		os.RemoveAll(s.path(outcomeFile)), os.RemoveAll(s.path(stepFile)), os.RemoveAll(s.path(logFile)), os.RemoveAll(s.path(exitedFile)),
		jsonfile.Write(s.path(orderFile), o), os.WriteFile(s.path(scriptFile), []byte(s.script(o.Library)), 0o700), s.copyProgram(),
	)
}

func (s spool) copyProgram() error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	copied, err := renameio.NewPendingFile(s.path(programFile), renameio.WithTempDir(string(s)), renameio.WithPermissions(0o755))
	if err != nil {
		return err
	}
	defer func() { _ = copied.Cleanup() }()
	if _, err := copied.ReadFrom(self); err != nil {
		return err
	}
	return copied.CloseAtomicallyReplace()
}
