package index

import (
	"io/fs"
	"sync"
)

// Limits on what a process remembers of blocks.
const (
	largestRemembered = 4 << 10
	mostRemembered    = 8 << 20
	entryOverhead     = 160
)

// A fileID tells a block's file from one that was built again under the same name.
type fileID struct {
	path           string
	size, modified int64
}

func identify(path string, info fs.FileInfo) fileID {
	return fileID{path, info.Size(), info.ModTime().UnixNano()}
}

// A fact is a small piece of a block's file, or a count that was worked out from it.
type fact struct {
	file     fileID
	question string
	from, to int
}

type answer struct {
	data  []byte
	count int
}

// memory lets a server answer the same questions again without opening every block.
var memory struct {
	sync.Mutex

	answers map[fact]answer
	bytes   int
}

func (b *Block) recall(question string, from, to int, work func() answer) answer {
	if b.file.path == "" {
		return work()
	}
	f := fact{b.file, question, from, to}
	memory.Lock()
	a, known := memory.answers[f]
	memory.Unlock()
	if known {
		return a
	}
	if a = work(); b.err != nil {
		return a
	}
	memory.Lock()
	defer memory.Unlock()
	if memory.answers == nil || memory.bytes > mostRemembered {
		memory.answers, memory.bytes = map[fact]answer{}, 0
	}
	memory.answers[f] = a
	memory.bytes += len(a.data) + len(question) + entryOverhead
	return a
}

// Remember returns what count gave the last time that it was asked this about these rows.
// The question must name all else that the count depends on, and must not be empty.
func (b *Block) Remember(question string, low, high int, count func() int) int {
	return b.recall(question, low, high, func() answer { return answer{count: count()} }).count
}
