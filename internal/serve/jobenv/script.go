package jobenv

import (
	"fmt"
	"net/url"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/tuning"
)

const scriptName = "env.sh"

// SumsName is the file in which a published folder lists its files, as sha256sum would.
const SumsName = "SHA256SUMS"

// scriptGuard goes around statements that make a library read files.
const scriptGuard = `if (cd '` + tuning.Folder + `' && sha256sum -c ` + SumsName + `) >/dev/null 2>&1; then
%selse
printf '%%s\n' 'switchpoint: nothing applied: a file is damaged in ` + tuning.Folder + `: see "switchpoint doctor"' >&2
fi
`

// Script returns a file that applies a tuning when a shell reads it.
func Script(id string, variables []tuning.Variable) tuning.File {
	text, _ := Sh.Write(Diff(nil, Tuned(nil, id, variables))) // sh can carry any value
	if strings.Contains(text, tuning.Folder) {
		text = fmt.Sprintf(scriptGuard, text)
	}
	return tuning.File{Name: scriptName, Content: text}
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
