package jobenv

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// A Format is a language in which a change can be written.
type Format struct {
	Name string
	// Failure is a statement that fails whatever evaluates it.
	Failure string

	set, unset, note string
	quote            func(string) string
	// frame holds the statements, if they do not stand alone.
	frame string
	// unfit matches what the language cannot carry in a value.
	unfit *regexp.Regexp
}

//go:embed modulefile.tcl
var modulefileFrame string

var (
	tclSpecial = regexp.MustCompile(`[\\"$\[\]{}]`)
	lineBreak  = regexp.MustCompile(`[\r\n]`)
	// Lmod garbles other text in a Tcl modulefile.
	notPlainASCII = regexp.MustCompile(`[^ -~]`)
)

// The formats that are named elsewhere.
var (
	Sh = Format{Name: "sh", Failure: "false", set: "export %s=%s;\n", unset: "unset %s;\n", quote: shellescape.Quote}
	// Prolog is what Slurm reads from a task prolog. Quotes would become part of a value.
	Prolog = Format{Name: "prolog", set: "export %s=%s\n", unset: "unset %s\n", note: "print switchpoint: %s\n",
		quote: strings.Clone, unfit: lineBreak}
)

var formats = []Format{Sh, Prolog, {
	Name: "csh", Failure: "false", set: "setenv %s %s;\n", unset: "unsetenv %s;\n", unfit: lineBreak,
	quote: func(text string) string { return strings.ReplaceAll(shellescape.Quote(text), "!", `\!`) },
}, {
	Name: "fish", Failure: "false", set: "set -gx %s %s;\n", unset: "set -e %s;\n",
	quote: func(text string) string { return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'" },
}, {
	Name: "modulefile", Failure: "#%Module\nerror {no Switchpoint tuning fits}", set: "    setenv %s %s\n", unset: "    unsetenv %s\n",
	frame: modulefileFrame, unfit: notPlainASCII,
	quote: func(text string) string { return `"` + tclSpecial.ReplaceAllString(text, `\$0`) + `"` },
}}

// ParseFormat returns the format of a name.
func ParseFormat(name string) (Format, error) {
	i := slices.IndexFunc(formats, func(f Format) bool { return f.Name == name })
	if i < 0 {
		return Format{}, fmt.Errorf("unknown format %q: choose sh, csh, fish, json, modulefile or prolog", name)
	}
	return formats[i], nil
}

// Write returns a change as statements.
func (f Format) Write(change Change) (string, error) {
	var text strings.Builder
	for _, name := range change.Unset {
		fmt.Fprintf(&text, f.unset, f.quote(name))
	}
	for _, v := range change.Set {
		if f.unfit != nil && f.unfit.MatchString(v.Value) {
			return "", fmt.Errorf("%s holds %q, which the %s format cannot carry: rename the folder", v.Name, f.unfit.FindString(v.Value), f.Name)
		}
		fmt.Fprintf(&text, f.set, f.quote(v.Name), f.quote(v.Value))
	}
	if change.Note != "" && f.note != "" {
		fmt.Fprintf(&text, f.note, lineBreak.ReplaceAllString(change.Note, " "))
	}
	if f.frame == "" {
		return text.String(), nil
	}
	var files strings.Builder
	for _, file := range change.Files {
		fmt.Fprintf(&files, " %s %s", f.quote(file.Path), file.Sum)
	}
	return strings.NewReplacer("    # statements\n", text.String(), " FILES", files.String()).Replace(f.frame), nil
}
