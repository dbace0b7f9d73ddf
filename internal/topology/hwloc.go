package topology

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

// An object is a package, a cache, a core or any other part in hwloc's XML.
type object struct {
	Type     string   `xml:"type,attr"`
	Children []object `xml:"object"`
}

// ParseHwloc reads a node's cores from the XML that lstopo writes. They are numbered
// logically, as rankfiles do. Errors begin with a line's number.
func ParseHwloc(text string) (Tree, error) {
	var root object
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The text is UTF-8 by now, whatever it says of itself.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	if err := decoder.Decode(&root); err != nil {
		line, _ := decoder.InputPos()
		return Tree{}, fmt.Errorf("%d: this is not whole XML (%w): make it with 'lstopo --of xml'", line, err)
	}
	cores := root.cores()
	if cores == nil {
		return Tree{}, errors.New("1: there is no core in it: make it with 'lstopo --of xml'")
	}
	tree, _ := newTree(&branch{children: []*branch{cores}})
	return tree, nil
}

// cores leaves out the levels that part no cores.
func (o object) cores() *branch {
	if o.Type == "Core" || o.Type == "PU" {
		return &branch{}
	}
	var children []*branch
	for _, child := range o.Children {
		if b := child.cores(); b != nil {
			children = append(children, b)
		}
	}
	switch len(children) {
	case 0:
		return nil
	case 1:
		return children[0]
	}
	return &branch{children: children}
}
