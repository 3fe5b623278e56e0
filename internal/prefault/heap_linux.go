package prefault

// Any further import would put off this package's turn until after the libraries that it is for.
import (
	"syscall"
	"unsafe"
)

const (
	// startingHeap is about what the linked libraries fill while they set themselves up.
	startingHeap = 1792 << 10
	// populateWrite is MADV_POPULATE_WRITE. It maps pages, and leaves what they hold as it is.
	populateWrite = 23
)

// edge is too large for the allocator's size classes, so it starts on a page, where the unused heap does.
var edge *[33 << 10]byte

func init() {
	edge = new([33 << 10]byte)
	go populateHeap()
}

// populateHeap asks for the pages in one call, before the libraries fault them in one by one.
// The heap starts at a random place, so the runtime may have yet to map the far end: hence the
// retries. Before Linux 5.14 every try fails, and the pages come as usual.
func populateHeap() {
	for range 20 {
		if _, _, errno := syscall.Syscall(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(edge)), startingHeap, populateWrite); errno == 0 {
			return
		}
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 100_000}, nil) // waking early does no harm
	}
}
