//go:build manual

package main

import (
	"io"
	"log"
	"os"

	"github.com/spf13/cobra/doc"
)

// Built with this tag, the program only writes its man pages into a folder. The
// libraries for that would slow every other command's start.
func init() {
	root := newRootCommand(newCLI(nil, nil, io.Discard, io.Discard))
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Switchpoint " + release, Manual: "Switchpoint"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
