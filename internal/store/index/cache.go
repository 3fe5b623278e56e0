package index

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A Cache is a folder of blocks. Nothing depends on it, so it keeps its failures to itself.
// The empty Cache keeps nothing.
type Cache string

// suffix changes whenever the layout or the terms do, so that old and new builds can share a folder.
const suffix = ".v1"

func (c Cache) dir(stream string) string { return filepath.Join(string(c), stream) }

func (e Extent) fileName() string {
	return fmt.Sprintf("%d_%d_%d_%d_%d%s", e.After, e.First, e.Last, e.MinTime, e.MaxTime, suffix)
}

func parseName(stream, name string) (e Extent, ok bool) {
	var numbers [5]int64
	for i, field := range strings.SplitN(strings.TrimSuffix(name, suffix), "_", len(numbers)) {
		numbers[i], _ = strconv.ParseInt(field, 10, 64)
	}
	e = Extent{stream, uint64(numbers[0]), uint64(numbers[1]), uint64(numbers[2]), numbers[3], numbers[4]}
	return e, e.fileName() == name && e.Len() > 0 && e.Len() <= MaxRows
}

// Blocks returns the fewest blocks that cover a stream without a gap from a sequence number on,
// and removes the others. Their files are opened on first use.
func (c Cache) Blocks(stream string, after uint64) (chosen []*Block) {
	if c == "" {
		return nil
	}
	files, _ := os.ReadDir(c.dir(stream))
	longest := map[uint64]*Block{}
	var all []*Block
	for _, file := range files {
		path := filepath.Join(c.dir(stream), file.Name())
		info, err := file.Info()
		if err != nil {
			continue
		}
		if extent, ok := parseName(stream, file.Name()); ok {
			block, start := &Block{Extent: extent, path: path, file: identify(path, info), size: info.Size()}, max(extent.After, after)
			if all = append(all, block); extent.Last > after && (longest[start] == nil || longest[start].Last < extent.Last) {
				longest[start] = block
			}
		} else if time.Since(info.ModTime()) > 24*time.Hour {
			os.Remove(path)
		}
	}
	used := map[*Block]bool{}
	for ; longest[after] != nil && !used[longest[after]]; after = longest[after].Last {
		chosen, used[longest[after]] = append(chosen, longest[after]), true
	}
	for _, block := range all {
		if !used[block] {
			block.Remove()
		}
	}
	return chosen
}

// Save moves a block from memory into the cache, if it can.
func (c Cache) Save(b *Block) {
	if c == "" || os.MkdirAll(c.dir(b.Stream), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(c.dir(b.Stream), "new-")
	if err != nil {
		return
	}
	_, err = io.Copy(file, io.NewSectionReader(b.source, 0, b.size))
	path := filepath.Join(c.dir(b.Stream), b.fileName())
	if cmp.Or(err, file.Sync(), file.Close()) != nil || os.Rename(file.Name(), path) != nil {
		os.Remove(file.Name())
	} else if saved, err := os.Open(path); err == nil {
		b.path, b.source = path, saved
	}
}

// Drop removes a stream's blocks.
func (c Cache) Drop(stream string) {
	if c != "" {
		os.RemoveAll(c.dir(stream))
	}
}

func (b *Block) openFile() error {
	file, err := os.Open(b.path)
	if err != nil {
		return err
	}
	b.source = file
	info, err := file.Stat()
	if err == nil && identify(b.path, info) != b.file {
		return errDamaged // it was replaced, so what is remembered of it may not fit
	}
	return err
}

func (b *Block) open() {
	b.rows = map[Term][]Row{}
	if b.header = b.read(0, headerSize); b.err == nil && int64(b.labelsStart()+b.word(buckets+2)) != b.size {
		b.err = errDamaged
	}
}

// Close frees the block's file.
func (b *Block) Close() {
	if file, ok := b.source.(*os.File); ok {
		file.Close()
	}
}

// Remove takes the block out of the cache.
func (b *Block) Remove() {
	if b.Close(); b.path != "" {
		os.Remove(b.path)
	}
}
