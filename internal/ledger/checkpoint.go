package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/toolgate/toolgate/internal/keys"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/rawjson"
)

const (
	origin  = "toolgate ledger v1"
	keyName = "toolgate"
)

// A Checkpoint is a signed statement of where every stream ended.
type Checkpoint struct {
	Time time.Time `json:"time"`
	// Key is the public key that signed it.
	Key string `json:"key"`
	// Root is the Merkle tree hash of the streams' heads.
	Root    string         `json:"root"`
	Streams []store.Stream `json:"streams"`
	// Note is the checkpoint as it is kept: a signed note.
	Note string `json:"note"`
}

func (l *Ledger) signingKey() (private, public string, err error) {
	return note.GenerateKey(bytes.NewReader(keys.Derive(l.options.Secret, "ledger checkpoint")), keyName)
}

// Checkpoint syncs every stream and signs their heads.
func (l *Ledger) Checkpoint(ctx context.Context) (*Checkpoint, error) {
	streams, err := l.Streams(ctx)
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{Time: l.options.Now().UTC().Truncate(time.Second), Streams: []store.Stream{}}
	for _, s := range streams {
		if err := l.store.Harden(ctx, s.Name); err != nil {
			return nil, err
		}
		if s.Mark.Seq >= s.Head.Seq {
			s.Head = s.Mark // never vouch for a tail that has been cut
		}
		if s.Head.Seq > 0 {
			c.Streams = append(c.Streams, s)
		}
	}
	private, public, err := l.signingKey()
	if err != nil {
		return nil, err
	}
	signer, err := note.NewSigner(private)
	if err != nil {
		return nil, err
	}
	c.Key = public
	signed, err := note.Sign(&note.Note{Text: c.text()}, signer)
	c.Root, c.Note = c.root(), string(signed)
	return c, err
}

func leaf(s store.Stream) string {
	return fmt.Sprintf("stream %s %d %s\n", s.Name, s.Head.Seq, s.Head.Hash)
}

func (c *Checkpoint) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n%d\n%s\ntime %s\nkey %s\n", origin, len(c.Streams), c.root(), c.Time.Format(time.RFC3339), c.Key)
	for _, s := range c.Streams {
		text.WriteString(leaf(s))
	}
	return text.String()
}

func (c *Checkpoint) root() string {
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	for i, s := range c.Streams {
		hashes, _ := tlog.StoredHashes(int64(i), []byte(leaf(s)), reader) // only the reader could fail
		stored = append(stored, hashes...)
	}
	root, _ := tlog.TreeHash(int64(len(c.Streams)), reader)
	return root.String()
}

// Errors from [ParseCheckpoint].
var (
	ErrNoCheckpoint = errors.New("this is not a toolgate checkpoint")
	ErrBadSignature = errors.New("the checkpoint has been changed since it was signed")
)

// ParseCheckpoint reads a checkpoint, bare or as the note of a JSON object, and checks it against
// the key that it names. Whether that is the right key is for [Ledger.Verify] to say.
func ParseCheckpoint(text string) (*Checkpoint, error) {
	if saved, err := rawjson.Parse([]byte(text)); err == nil {
		text = saved.Get("note").Text()
	}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i]) // it may have been mailed or pasted
	}
	c := &Checkpoint{Note: strings.Join(lines, "\n") + "\n"}
	if !strings.HasPrefix(c.Note, origin+"\n") {
		return nil, ErrNoCheckpoint
	}
	for _, line := range lines {
		switch fields := strings.Fields(line); {
		case len(fields) == 2 && fields[0] == "time":
			c.Time, _ = time.Parse(time.RFC3339, fields[1])
		case len(fields) == 2 && fields[0] == "key":
			c.Key = fields[1]
		case len(fields) == 4 && fields[0] == "stream":
			seq, _ := strconv.ParseUint(fields[2], 10, 63)
			c.Streams = append(c.Streams, store.Stream{Name: fields[1], Head: store.Link{Seq: seq, Hash: fields[3]}})
		}
	}
	verifier, err := note.NewVerifier(c.Key)
	if err != nil {
		return nil, ErrBadSignature
	}
	// What was signed must be exactly what was understood, which also checks the root.
	if opened, err := note.Open([]byte(c.Note), note.VerifierList(verifier)); err != nil || opened.Text != c.text() {
		return nil, ErrBadSignature
	}
	c.Root = c.root()
	return c, nil
}
