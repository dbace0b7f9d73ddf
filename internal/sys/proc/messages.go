package proc

import (
	"bytes"
	"unicode"
)

// Messages keeps what many ranks print: the end, like a Tail, and before it one of
// each kind of line that the end has pushed out. The ranks all say much the same, so
// a Tail alone would lose a component's name or a failure's first cause.
type Messages struct {
	firsts, tail []byte
	kinds        map[string]bool
}

func (m *Messages) Write(p []byte) (int, error) {
	m.tail = append(m.tail, p...)
	for len(m.tail) > tailBytes {
		end := bytes.IndexByte(m.tail[:tailBytes], '\n') + 1
		if end > 0 {
			m.keepIfNew(m.tail[:end])
		} else {
			end = len(m.tail) - tailBytes // no line is this long
		}
		m.tail = m.tail[end:]
	}
	return len(p), nil
}

func (m *Messages) keepIfNew(line []byte) {
	if kind := kindOf(line); !m.kinds[kind] && len(m.firsts)+len(line) <= tailBytes {
		if m.kinds == nil {
			m.kinds = map[string]bool{}
		}
		m.kinds[kind], m.firsts = true, append(m.firsts, line...)
	}
}

// kindOf leaves out what differs between ranks: numbers, and tags in brackets, where
// libraries and launchers put the host, the process and the time.
func kindOf(line []byte) string {
	inTag := false
	return string(bytes.Map(func(r rune) rune {
		if inTag = r == '[' || inTag && r != ']'; inTag || unicode.IsDigit(r) || unicode.IsSpace(r) {
			return -1
		}
		return r
	}, line))
}

func (m *Messages) String() string { return string(m.firsts) + string(m.tail) }
