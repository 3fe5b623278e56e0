package rawjson

import (
	"cmp"
	"slices"
)

// An Edit is one change to a parsed document. [Value.Apply] carries it out.
type Edit struct {
	// Target is the value that is replaced, or the object or array whose content changes.
	Target Value
	// JSON is the new value.
	JSON []byte

	action action
	name   string
}

type action byte

const (
	replace action = iota
	insert
	remove
)

// Replace puts other JSON in a value's place. A member's name can be replaced too.
func Replace(v Value, json []byte) Edit { return Edit{Target: v, JSON: json} }

// Set replaces an object's member in place, or adds it at the end.
func Set(object Value, name string, json []byte) Edit {
	if old := object.Get(name); old.Exists() {
		return Replace(old, json)
	}
	return Edit{Target: object, JSON: json, action: insert, name: name}
}

// Append adds an element at the end of an array.
func Append(array Value, json []byte) Edit { return Edit{Target: array, JSON: json, action: insert} }

// Remove takes an element out of its array, or a member, given by its value, out of its object.
// Removing an absent value does nothing.
func Remove(v Value) Edit { return Edit{Target: v, action: remove} }

// Apply appends v to dst with the edits made, and every other byte as it was. An edit inside a
// replaced or removed value, or outside v, has no effect; of two edits to one value the later wins.
func (v Value) Apply(dst []byte, edits ...Edit) []byte {
	grow := len(v.Raw()) + 1 // one more, for the newline that often follows
	for _, e := range edits {
		grow += len(e.JSON) + len(e.name) + len(`,"":`)
	}
	if v.doc == nil {
		return dst
	}
	return v.ApplyInParts(slices.Grow(dst, grow), nil, edits...)
}

// ApplyInParts is [Value.Apply] for writing a document out without a copy of its large values.
// At each untouched one it calls emit with what it has gathered and with that value, and then
// gathers afresh. It returns the rest.
func (v Value) ApplyInParts(dst []byte, emit func(gathered, large []byte), edits ...Edit) []byte {
	if v.doc == nil {
		return dst
	}
	foreign := func(e Edit) bool { return e.Target.doc != v.doc }
	inOrder := func(a, b Edit) int { return cmp.Compare(a.Target.at, b.Target.at) }
	if slices.ContainsFunc(edits, foreign) || !slices.IsSortedFunc(edits, inOrder) {
		edits = slices.DeleteFunc(slices.Clone(edits), foreign)
		slices.SortStableFunc(edits, inOrder)
	}
	w := rewriter{out: dst, edits: edits, emit: emit}
	w.value(v)
	return w.out
}

// large is the size from which a value is cheaper to write by itself than to copy.
const large = 64 << 10

// Edited is [Value.Apply] followed by [Parse]. Without edits it returns v itself.
func (v Value) Edited(edits ...Edit) (Value, error) {
	if len(edits) == 0 {
		return v, nil
	}
	return Parse(v.Apply(nil, edits...))
}

// A rewriter copies values in document order, consuming its sorted edits as it passes them.
type rewriter struct {
	out   []byte
	edits []Edit
	emit  func(gathered, large []byte)
}

// editsOf drops the edits that lie before v, and returns those aimed at v itself.
func (w *rewriter) editsOf(v Value) []Edit {
	for len(w.edits) > 0 && w.edits[0].Target.at < v.at {
		w.edits = w.edits[1:]
	}
	n := 0
	for n < len(w.edits) && w.edits[n].Target.at == v.at {
		n++
	}
	return w.edits[:n]
}

func (w *rewriter) value(v Value) {
	own := w.editsOf(v)
	for _, e := range slices.Backward(own) {
		if e.action == replace {
			w.out = append(w.out, e.JSON...)
			return
		}
	}
	untouched := len(w.edits) == 0 || w.edits[0].Target.at >= v.node().next
	switch raw := v.Raw(); {
	case !untouched && v.Kind() >= Array:
		w.container(v, own)
	case w.emit != nil && len(raw) >= large:
		w.emit(w.out, raw)
		w.out = w.out[:0]
	default:
		w.out = append(w.out, raw...)
	}
}

func (w *rewriter) container(v Value, own []Edit) {
	data, whole, isObject := v.doc.data, v.node(), v.Kind() == Object
	w.out = append(w.out, data[whole.start])
	from, written := whole.start+1, false
	for i := v.at + 1; i < whole.next; {
		first, child := Value{v.doc, i}, Value{v.doc, i}
		if isObject {
			child.at++
		}
		w.editsOf(first)
		if !w.removes(child) {
			if written || i == v.at+1 { // otherwise the gap holds a comma that follows nothing
				w.out = append(w.out, data[from:first.node().start]...)
			}
			if isObject {
				w.value(first)
				w.out = append(w.out, data[first.node().end:child.node().start]...)
			}
			w.value(child)
			written = true
		}
		from, i = child.node().end, child.node().next
	}
	for i, e := range own {
		repeated := isObject && slices.ContainsFunc(own[i+1:], func(later Edit) bool { return later.name == e.name })
		if e.action != insert || repeated {
			continue
		}
		if written {
			w.out = append(w.out, ',')
		}
		if isObject {
			w.out = append(AppendQuote(w.out, e.name), ':')
		}
		w.out, written = append(w.out, e.JSON...), true
	}
	w.out = append(w.out, data[from:whole.end]...)
}

func (w *rewriter) removes(v Value) bool {
	for _, e := range w.edits {
		if e.Target.at > v.at {
			break
		}
		if e.Target.at == v.at && e.action == remove {
			return true
		}
	}
	return false
}
