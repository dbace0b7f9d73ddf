package topology

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

// An Object is a package, a cache, a core or any other part in hwloc's XML.
type Object struct {
	Type        string   `xml:"type,attr"`
	Index       int      `xml:"os_index,attr"`
	CacheBytes  int64    `xml:"cache_size,attr"`
	MemoryBytes int64    `xml:"local_memory,attr"`
	Children    []Object `xml:"object"`
}

// IsCore is also true of a hardware thread, for machines that show no cores.
func (o Object) IsCore() bool { return o.Type == "Core" || o.Type == "PU" }

// ParseObjects reads the XML that lstopo writes. Errors begin with a line's number.
func ParseObjects(text string) (root Object, err error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The text is UTF-8 by now, whatever it says of itself.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	if err := decoder.Decode(&root); err != nil {
		line, _ := decoder.InputPos()
		return root, fmt.Errorf("%d: this is not whole XML (%w): make it with 'lstopo --of xml'", line, err)
	}
	return root, nil
}

// ParseHwloc reads a node's cores, which it numbers logically, as rankfiles do.
func ParseHwloc(text string) (Tree, error) {
	root, err := ParseObjects(text)
	if err != nil {
		return Tree{}, err
	}
	cores := root.cores()
	if cores == nil {
		return Tree{}, errors.New("1: there is no core in it: make it with 'lstopo --of xml'")
	}
	tree, _ := newTree(&branch{children: []*branch{cores}})
	return tree, nil
}

// cores leaves out the levels that part no cores.
func (o Object) cores() *branch {
	if o.IsCore() {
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
