package sse_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/toolgate/toolgate/internal/sse"
)

func readAll(t rapid.TB, in io.Reader) (events []sse.Event) {
	r := sse.NewReader(in, 1<<20)
	for {
		event, err := r.Next()
		if errors.Is(err, io.EOF) {
			return events
		} else if err != nil {
			t.Fatal(err)
		}
		event.Data = bytes.Clone(event.Data)
		events = append(events, event)
	}
}

func TestEverySpellingOfAStream(t *testing.T) {
	long := strings.Repeat("x", 40<<10)
	for stream, want := range map[string][]sse.Event{
		"data: a\n\n":                        {{Data: []byte("a")}},
		"\xef\xbb\xbfdata:a\r\rdata: b\r\r":  {{Data: []byte("a")}, {Data: []byte("b")}},
		"data: a\r\ndata\ndata:  b\r\n\r\n":  {{Data: []byte("a\n\n b")}},
		"id: 7\nretry: 50\ndata:\n\n":        {{ID: "7", HasID: true, Retry: "50", Data: []byte{}}},
		": hello\n\nevent: e\n: x\nid\n\n":   {{}, {Type: "e", HasID: true}},
		"retry: 1x1\nData: a\nid: a\x00\n\n": nil,
		"data: cut short\n":                  nil,
		"data: " + long + "\n\n":             {{Data: []byte(long)}},
	} {
		for _, in := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			if got := readAll(t, in); !reflect.DeepEqual(got, want) {
				t.Errorf("%.60q: got %.60v, want %.60v", stream, got, want)
			}
		}
	}
}

func TestReadingGoesOnAfterAnOversizedEvent(t *testing.T) {
	var overflow bytes.Buffer
	r := sse.NewReader(strings.NewReader("data: 1234\ndata: 5678\n\ndata: ok\n\n"), 6)
	r.Overflow = &overflow
	if _, err := r.Next(); !errors.Is(err, sse.ErrTooLarge) || overflow.String() != "1234\n5678" {
		t.Fatalf("got %v and %q", err, &overflow)
	}
	if event, err := r.Next(); err != nil || string(event.Data) != "ok" {
		t.Fatalf("got %q, %v", event.Data, err)
	}
}

func TestWrittenEventsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.StringOf(rapid.SampledFrom([]rune("data: \r\n{é"))).Draw(t, "data")
		event := sse.Event{Type: "message", ID: "1\ndata: extra", HasID: true, Data: []byte(data)}
		want := sse.Event{Type: "message", ID: "1", HasID: true, Data: []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(data))}
		if got := readAll(t, bytes.NewReader(event.Append(nil))); !reflect.DeepEqual(got, []sse.Event{want}) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
