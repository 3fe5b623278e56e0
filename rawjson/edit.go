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
	if v.doc == nil {
		return dst
	}
	var few [4]Edit
	w := rewriter{out: dst, edits: few[:0]}
	grow := len(v.Raw())
	for _, e := range edits {
		if e.Target.doc == v.doc {
			w.edits = append(w.edits, e)
			grow += len(e.JSON) + len(e.name) + len(`,"":`)
		}
	}
	slices.SortStableFunc(w.edits, func(a, b Edit) int { return cmp.Compare(a.Target.at, b.Target.at) })
	w.out = slices.Grow(w.out, grow+1) // one more, for the newline that often follows
	w.value(v)
	return w.out
}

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
	if untouched || v.Kind() < Array {
		w.out = append(w.out, v.Raw()...)
		return
	}
	w.container(v, own)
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
