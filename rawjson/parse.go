// Package rawjson reads JSON without giving up its bytes.
//
// A guard must judge exactly what it relays. [Parse] therefore indexes a document in place
// instead of decoding it: every [Value] still knows its original spelling, and [Value.Apply]
// changes chosen values while every other byte stays as it was sent. A document that two
// parsers could read differently, because it repeats a key, is refused.
package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on one document, far above real use.
const (
	MaxSize  = 64 << 20
	MaxDepth = 256
)

// Errors from [Parse] wrap one of these, or else describe a syntax error.
var (
	ErrTooLarge     = errors.New("the message is over the limit of 64 MiB")
	ErrTooDeep      = errors.New("the message is nested deeper than the limit of 256 levels")
	ErrDuplicateKey = jsontext.ErrDuplicateName
)

// A document is its bytes and one node for each name and value, in the order written.
type document struct {
	data  []byte
	nodes []node
}

type node struct {
	start, end int32 // the node's bytes
	next       int32 // the first node after this one's descendants
}

type parser struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
	nodes   []node
	open    []int32
}

var (
	parsers = sync.Pool{New: func() any { return new(parser) }}
	lenient = jsontext.AllowInvalidUTF8(true)
	strict  = jsontext.AllowInvalidUTF8(false)
)

// Parse indexes one JSON document. The result shares data, which must not change afterwards.
// Broken Unicode inside a string reads as U+FFFD, because real servers cut text in mid-character.
func Parse(data []byte) (Value, error) { return parse(data, lenient) }

// ParseStrict is [Parse] for signed documents: it also refuses broken Unicode.
func ParseStrict(data []byte) (Value, error) { return parse(data, strict) }

// MustParse is [Parse] for JSON that the program itself wrote. It panics on an error.
func MustParse(text string) Value {
	v, err := Parse([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

func parse(data []byte, unicode jsontext.Options) (Value, error) {
	if len(data) > MaxSize {
		return Value{}, ErrTooLarge
	}
	p := parsers.Get().(*parser)
	defer p.release()
	p.input = *bytes.NewBuffer(data)
	p.decoder.Reset(&p.input, unicode)
	if err := p.index(data); err != nil {
		return Value{}, err
	}
	nodes := p.nodes
	if cap(nodes) <= pooledNodes {
		nodes = append([]node(nil), nodes...)
	}
	return Value{doc: &document{data, nodes}}, nil
}

// pooledNodes is the largest index that a parser is reused with. A larger one goes to its document.
const pooledNodes = 1 << 14

// reserve makes room for all that can follow, since growing a huge index step by step would take
// several times its memory.
func (p *parser) reserve(rest []byte) {
	most := 1
	for _, opener := range []byte(",:[{") {
		most += bytes.Count(rest, []byte{opener})
	}
	p.nodes = append(make([]node, 0, len(p.nodes)+min(most, len(rest)/2+MaxDepth)), p.nodes...)
}

func (p *parser) release() {
	if cap(p.nodes) > pooledNodes {
		return
	}
	p.input = bytes.Buffer{}
	p.decoder.Reset(&p.input)
	p.nodes, p.open = p.nodes[:0], p.open[:0]
	parsers.Put(p)
}

func (p *parser) index(data []byte) error {
	end := 0
	for {
		token, err := p.decoder.ReadToken()
		if err != nil {
			return explain(err, data)
		}
		start := skipSeparators(data, end)
		end = int(p.decoder.InputOffset())
		here := int32(len(p.nodes))
		if here == 8*pooledNodes && token.Kind() != '}' && token.Kind() != ']' {
			p.reserve(data[start:])
		}
		switch token.Kind() {
		case '{', '[':
			if len(p.open) == MaxDepth {
				return ErrTooDeep
			}
			p.open = append(p.open, here)
			p.nodes = append(p.nodes, node{start: int32(start)})
		case '}', ']':
			opened := &p.nodes[p.open[len(p.open)-1]]
			opened.end, opened.next = int32(end), here
			p.open = p.open[:len(p.open)-1]
		default:
			p.nodes = append(p.nodes, node{int32(start), int32(end), here + 1})
		}
		if len(p.open) > 0 {
			continue
		}
		if len(bytes.TrimLeft(data[end:], " \t\r\n")) > 0 {
			return fmt.Errorf("invalid JSON: more text follows the value that ends at byte %d", end)
		}
		return nil
	}
}

func skipSeparators(data []byte, i int) int {
	for data[i] <= ' ' || data[i] == ',' || data[i] == ':' {
		i++
	}
	return i
}

func explain(err error, data []byte) error {
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("invalid JSON: there is no value")
	case !errors.As(err, &syntax):
		return fmt.Errorf("invalid JSON: %w", err)
	case errors.Is(err, ErrDuplicateKey):
		return fmt.Errorf("%w at %.200q", ErrDuplicateKey, abridged(syntax.JSONPointer))
	}
	if bytes.IndexByte(bytes.TrimSpace(data), '\n') >= 0 { // a file that a person has edited
		return fmt.Errorf("invalid JSON on line %d: %w", 1+bytes.Count(data[:min(len(data), int(syntax.ByteOffset))], []byte("\n")), syntax.Err)
	}
	return fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
}

// abridged cuts the names in a pointer that are long enough to be a credential.
func abridged(pointer jsontext.Pointer) string {
	names := strings.Split(string(pointer), "/")
	for i, name := range names {
		if len(name) >= 20 {
			names[i] = strings.ToValidUTF8(name[:8], "") + "…"
		}
	}
	return strings.Join(names, "/")
}
