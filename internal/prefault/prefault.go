// Package prefault spares a starting process page faults, which a hook pays for on every tool call.
// Importing it is enough for the heap and for the main goroutine's stack.
package prefault

func init() { Stack() }

// Stack grows the caller's stack to 32 KB in one step. Each later doubling would walk a deep stack,
// and fault in the binary's tables for every frame on it.
func Stack() { reserveFrame(0) }

//go:noinline
func reserveFrame(index int) byte {
	if index == 0 { // the frame is reserved on entry, so there is no need to touch it
		return 0
	}
	var frame [20 << 10]byte
	return frame[index]
}
