package apply

import (
	"fmt"
	"net/url"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/tuning"
)

const scriptName = "env.sh"

// Sh returns the change as commands for a POSIX shell.
func (c Change) Sh() string {
	var script strings.Builder
	for _, name := range c.Unset {
		fmt.Fprintf(&script, "unset %s;\n", shellescape.Quote(name))
	}
	for _, v := range c.Set {
		fmt.Fprintf(&script, "export %s=%s;\n", shellescape.Quote(v.Name), shellescape.Quote(v.Value))
	}
	return script.String()
}

// Script returns a file that applies a tuning when a shell reads it.
func Script(id string, variables []tuning.Variable) tuning.File {
	return tuning.File{Name: scriptName, Content: Diff(nil, Tuned(nil, id, variables)).Sh()}
}

// Place returns a generated file's content as it reads in a folder.
func Place(file tuning.File, folder string) string {
	if !strings.HasSuffix(file.Name, scriptName) {
		return strings.ReplaceAll(file.Content, tuning.Folder, folder)
	}
	// The placeholder's braces have put it inside single quotes.
	return strings.NewReplacer(
		tuning.Folder, "'"+shellescape.Quote(folder)+"'",
		url.QueryEscape(tuning.Folder), url.QueryEscape(folder),
	).Replace(file.Content)
}
