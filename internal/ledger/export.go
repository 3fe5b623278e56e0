package ledger

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

// An export ends with a checkpoint of itself, so that a cut tail shows without the store.
const trailerStart = `{"type":"checkpoint","note":`

// Export writes every entry as a line of JSON, in the order of time. It holds no lock, so it
// stops nobody however slowly it is read.
func (l *Ledger) Export(ctx context.Context, w io.Writer) error {
	checkpoint, err := l.Checkpoint(ctx)
	if err != nil {
		return err
	}
	var sources []*source
	for _, s := range checkpoint.Streams {
		next, stop := iter.Pull2(l.store.Read(ctx, s.Name, s.Base.Seq+1))
		defer stop()
		if sources, err = (&source{next: next, last: s.Head.Seq}).requeue(sources); err != nil {
			return err
		}
	}
	out, progress := bufio.NewWriterSize(w, 256<<10), l.progress("exporting", size(checkpoint.Streams))
	for len(sources) > 0 {
		first := sources[0]
		_, _ = out.Write(bytes.TrimRight(first.text, " ")) // a failure shows in the next write too
		if err := out.WriteByte('\n'); err != nil {
			return err
		}
		progress.step()
		if sources, err = first.requeue(slices.Delete(sources, 0, 1)); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "%s%s}\n", trailerStart, rawjson.AppendQuote(nil, checkpoint.Note))
	return out.Flush()
}

// A source is a stream that is being exported.
type source struct {
	next       func() ([]byte, error, bool)
	last       uint64
	text, time []byte
	line       store.Line
}

// requeue reads the next line, and puts the source among the others by that line's time.
func (s *source) requeue(sources []*source) ([]*source, error) {
	if s.line.Seq == s.last {
		return sources, nil
	}
	text, err, more := s.next()
	if err != nil || !more {
		return sources, err
	}
	if s.text, s.time = text, nil; s.line.Parse(text) {
		s.time = timeOf(&s.line)
	}
	at, _ := slices.BinarySearchFunc(sources, s, func(a, b *source) int { return bytes.Compare(a.time, b.time) })
	return slices.Insert(sources, at, s), nil
}

// ErrNoExport is the error for a file in which no line is an entry.
var ErrNoExport = errors.New("this is not an export of a toolgate ledger, or its JSON has been reformatted")

// VerifyExport checks an export, without any store. Report is as [Options.Progress].
func VerifyExport(r io.Reader, options VerifyOptions, report func(task string, done, total uint64)) (*Report, error) {
	v := newVerifier(options, &progress{report: report, task: "verifying"})
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 256<<10), rawjson.MaxSize)
	var trailer *Checkpoint
	for lines.Scan() {
		v.number++
		text := lines.Bytes()
		switch v.line.Parse(text); {
		case v.line.Seq != 0 && (len(v.tracks) < maxStreams || v.tracks[string(v.line.Stream)] != nil):
			v.read(v.trackOfLine(), text)
		case bytes.HasPrefix(text, []byte(trailerStart)) && trailer == nil:
			trailer = v.readTrailer(text)
		case len(bytes.TrimSpace(text)) > 0 && len(v.report.Problems) == 0:
			v.problem("it is not an entry")
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d: %w", v.number+1, err)
	} else if v.report.Entries == 0 && trailer == nil {
		return nil, ErrNoExport
	}
	if trailer == nil {
		v.problem("the export has been cut short: it does not end with its checkpoint")
	} else {
		v.closeExport(trailer)
	}
	return v.finish(), nil
}

// maxStreams bounds the memory that a file can take. A store has one for each process at once.
const maxStreams = 100_000

func (v *verifier) trackOfLine() *track {
	if t := v.tracks[string(v.line.Stream)]; t != nil {
		return t
	}
	return v.track(string(v.line.Stream))
}

func (v *verifier) problem(reason string) {
	v.report.Problems = append(v.report.Problems, Problem{Line: v.number, Reason: reason})
}

func (v *verifier) readTrailer(text []byte) *Checkpoint {
	c, err := ParseCheckpoint(string(text))
	if err != nil {
		v.problem(ErrBadSignature.Error())
	}
	return c
}

// closeExport holds every stream to the export's own checkpoint, in both directions.
func (v *verifier) closeExport(trailer *Checkpoint) {
	v.number = 0
	v.options.Key = cmp.Or(v.options.Key, trailer.Key)
	v.options.Checkpoints = append(slices.Clip(v.options.Checkpoints), trailer)
	v.expect(trailer, "the export's checkpoint holds")
	heads := map[string]uint64{}
	for _, s := range trailer.Streams {
		heads[s.Name] = s.Head.Seq
	}
	for name, t := range v.tracks {
		if end := t.chain.Head(); end.Seq > heads[name] {
			v.fail(t, heads[name]+1, "it has been added: the export's checkpoint does not hold it")
		} else if end.Seq == heads[name] && end.Seq > 0 {
			v.compare(t, &t.claims[len(t.claims)-1], end.Hash)
		}
	}
}
