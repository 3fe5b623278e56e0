package mcp

import "container/list"

// recent is a map that forgets its oldest entries, so that no peer can make it grow without
// bound. The zero value is empty. It needs its owner's lock.
type recent[K comparable, V any] struct {
	index map[K]*list.Element
	order list.List
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

// put keeps at most limit entries, and returns the value that had to go, if one did.
func (r *recent[K, V]) put(key K, value V, limit int) (dropped V) {
	if r.index == nil {
		r.index = map[K]*list.Element{}
	}
	dropped, _ = r.take(key)
	r.index[key] = r.order.PushBack(entry[K, V]{key, value})
	if len(r.index) > limit {
		dropped, _ = r.take(r.order.Front().Value.(entry[K, V]).key)
	}
	return dropped
}

func (r *recent[K, V]) get(key K) (value V, found bool) {
	if element := r.index[key]; element != nil {
		return element.Value.(entry[K, V]).value, true
	}
	return value, false
}

func (r *recent[K, V]) take(key K) (value V, found bool) {
	if value, found = r.get(key); found {
		r.order.Remove(r.index[key])
		delete(r.index, key)
	}
	return value, found
}

// drain empties the map, and returns its values.
func (r *recent[K, V]) drain() (values []V) {
	for key := range r.index {
		value, _ := r.take(key)
		values = append(values, value)
	}
	return values
}
