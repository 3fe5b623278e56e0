package rehearsal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/rawjson"
)

const (
	largestBatch = 1024
	// A line over longLine is answered before the next is read, which bounds what waits in memory.
	longLine = 32 << 10
)

// A Line is one value of the input, or the reason why there is none.
type Line struct {
	Number int
	Data   []byte
	Err    error
}

// EachLine answers JSON Lines, or objects or an array printed over several lines, on all processors.
// It yields the answers in order, and never waits for more input while it holds one, so a program can send
// a call and wait for its answer.
func EachLine[T any](input io.Reader, answer func(Line) T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		waiting, answered, stopped := make(chan Line, largestBatch), make(chan struct{}, 1), make(chan struct{})
		defer close(stopped)
		go feed(input, waiting, answered, stopped)
		for first := range waiting {
			batch := []Line{first}
			for range len(waiting) {
				batch = append(batch, <-waiting)
			}
			if !yield(answerAll(batch, answer)) {
				return
			}
			if len(batch[len(batch)-1].Data) > longLine {
				answered <- struct{}{}
			}
		}
	}
}

func feed(input io.Reader, waiting chan<- Line, answered, stopped <-chan struct{}) {
	defer close(waiting)
	readLines(bufio.NewReaderSize(input, 64<<10), func(line Line) bool {
		select {
		case waiting <- line:
		case <-stopped:
			return false
		}
		if len(line.Data) > longLine {
			select {
			case <-answered:
			case <-stopped:
				return false
			}
		}
		return true
	})
}

func answerAll[T any](batch []Line, answer func(Line) T) []T {
	answers := make([]T, len(batch))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(len(batch), runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(batch)); i = taken.Add(1) - 1 {
				answers[i] = answer(batch[i])
			}
		})
	}
	workers.Wait()
	return answers
}

func readLines(reader *bufio.Reader, yield func(Line) bool) {
	for number, first := 1, true; ; number++ {
		data, err := readLine(reader)
		line := Line{Number: number, Data: bytes.TrimSpace(data)}
		switch {
		case first && (string(line.Data) == "{" || string(line.Data) == "["):
			readPrinted(io.MultiReader(strings.NewReader(strings.Repeat("\n", number-1)+string(line.Data)+"\n"), reader), yield)
			return
		case len(data) > rawjson.MaxSize:
			line.Data, line.Err = nil, rawjson.ErrTooLarge
		case !errors.Is(err, io.EOF):
			line.Err = err
		}
		blank := len(line.Data) == 0 && line.Err == nil
		if first = first && blank; !blank && !yield(line) || err != nil {
			return
		}
	}
}

// readLine stops keeping a line once it is past the limit.
func readLine(reader *bufio.Reader) (line []byte, err error) {
	for {
		part, err := reader.ReadSlice('\n')
		if len(line) <= rawjson.MaxSize {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// readPrinted gives each value the number of the line on which it starts.
func readPrinted(input io.Reader, yield func(Line) bool) {
	var seen bytes.Buffer
	decoder := jsontext.NewDecoder(io.TeeReader(io.LimitReader(input, rawjson.MaxSize), &seen), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for number, counted := 1, int64(0); ; {
		if kind := decoder.PeekKind(); kind == ']' || kind == '[' && decoder.StackDepth() == 0 {
			if _, err := decoder.ReadToken(); err == nil {
				continue
			}
		}
		value, err := decoder.ReadValue()
		start := decoder.InputOffset() - int64(len(value))
		number, counted = number+bytes.Count(seen.Next(int(start-counted)), []byte("\n")), start
		if errors.Is(err, io.EOF) || !yield(Line{number, value.Clone(), err}) || err != nil {
			return
		}
	}
}
