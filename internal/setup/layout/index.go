package layout

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"
)

// A node is where one value stands in the text. A TOML table with a header has only a name.
type node struct {
	name string // a member's name, or an element's index
	// item is where a member's whole key starts, and nameStart its last part. For an element it is start.
	item, nameStart, nameEnd int
	start, end               int
	// previous is the end of the item before, or of the opening bracket.
	previous int
	// ownLine marks a TOML pair outside any brackets, which takes no comma.
	ownLine  bool
	children []*node
}

func (n *node) find(path []string) *node {
	if n == nil || len(path) == 0 {
		return n
	}
	for _, child := range slices.Backward(n.children) { // of two with one name, the last counts
		if child.name == path[0] {
			return child.find(path[1:])
		}
	}
	return nil
}

func indexJSON(text string) (*node, error) {
	value, err := hujson.Parse([]byte(text + "\n")) // a last comment needs its line to end
	if err != nil {
		return nil, err
	}
	return jsonNode(&value), nil
}

func jsonNode(v *hujson.Value) *node {
	n := &node{item: v.StartOffset, start: v.StartOffset, end: v.EndOffset}
	previous := n.start + 1
	add := func(name string, value *hujson.Value) *node {
		child := jsonNode(value)
		child.name, child.previous, previous = name, previous, child.end
		n.children = append(n.children, child)
		return child
	}
	switch container := v.Value.(type) {
	case *hujson.Object:
		for i := range container.Members {
			name := &container.Members[i].Name
			child := add(name.Value.(hujson.Literal).String(), &container.Members[i].Value)
			child.item, child.nameStart, child.nameEnd = name.StartOffset, name.StartOffset, name.EndOffset
		}
	case *hujson.Array:
		for i := range container.Elements {
			add(strconv.Itoa(i), &container.Elements[i])
		}
	}
	return n
}

func indexTOML(text string) (*node, error) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	root := &node{}
	table := root
	for parser.NextExpression() {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			pair := table.addPair(text, expression)
			pair.ownLine, pair.previous = true, pair.item
		} else {
			table = root.descend(expression.Key())
		}
	}
	return root, parser.Error()
}

// descend follows a dotted key, adding the nodes that it names for the first time.
func (n *node) descend(key unstable.Iterator) *node {
	for key.Next() {
		part := key.Node()
		child := n.find([]string{string(part.Data)})
		if child == nil {
			child = &node{name: string(part.Data)}
			child.nameStart, child.nameEnd = span(part)
			n.children = append(n.children, child)
		}
		n = child
	}
	return n
}

func (n *node) addPair(text string, pair *unstable.Node) *node {
	child := n.descend(pair.Key())
	child.item, child.end = span(pair)
	child.start = len(text) - len(strings.TrimLeft(text[child.nameEnd:], " \t="))
	previous := child.start + 1
	for inner := pair.Value().Children(); inner.Next(); {
		item := &node{name: strconv.Itoa(len(child.children))}
		if inner.Node().Kind == unstable.KeyValue {
			item = child.addPair(text, inner.Node())
		} else {
			item.start, item.end = span(inner.Node())
			item.item, child.children = item.start, append(child.children, item)
		}
		item.previous, previous = previous, item.end
	}
	return child
}

func span(n *unstable.Node) (start, end int) {
	return int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)
}
