package acs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

// Config is the `acs` section of the server's configuration file. Zero means the default.
type Config struct {
	// Keys are the clients, by key_id.
	Keys map[string]Client `yaml:"keys"`
	// Skew is how far a request's timestamp may lie from this machine's clock.
	Skew time.Duration `yaml:"skew"`
	// Timeout is how long clients are told to wait for a decision.
	Timeout time.Duration `yaml:"timeout"`
}

// A Client is the holder of one key.
type Client struct {
	File string `yaml:"file" file:"path"`
	// Raw says that the file holds the secret's own bytes, and not base64.
	Raw bool `yaml:"raw"`
	// Caller is who rules, approvals and the ledger take the client for. The default is the key's id.
	Caller string   `yaml:"caller"`
	Groups []string `yaml:"groups"`
	// NoAsk and NoModify say what the client cannot handle, which the handshake does not tell.
	NoAsk    bool `yaml:"no_ask"`
	NoModify bool `yaml:"no_modify"`
	// WholeContent says that it takes edits to content only as modified_content.
	WholeContent bool `yaml:"whole_content"`
}

// The key that is made where none is configured.
const (
	DefaultKeyID   = "default"
	DefaultKeyFile = "acs.key"
)

type client struct {
	Client

	key *acs.Key
	// signers spares the sessions that have authenticated the derivation of their keys.
	mu      sync.Mutex
	signers map[string]*acs.Signer
}

// verify returns the signer of a request's session, and an error unless the request is this client's.
func (c *client) verify(request rawjson.Value, session string) (*acs.Signer, error) {
	c.mu.Lock()
	signer, known := c.signers[session]
	c.mu.Unlock()
	if !known {
		signer = new(c.key.Signer(session))
	}
	err := signer.Verify(request)
	if !known && err == nil && isUUID([]byte(session)) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.signers) >= maxCached {
			clear(c.signers)
		}
		c.signers[session] = signer
	}
	return signer, err
}

// ReadKey reads a key file.
func ReadKey(id, file string, raw bool) (key *acs.Key, err error) {
	var text []byte
	if raw {
		if text, err = os.ReadFile(file); err == nil {
			key, err = acs.NewHMACKey(id, bytes.TrimRight(text, " \t\r\n\v\f"))
		}
	} else if text, err = textfile.Read(file); err == nil {
		key, err = acs.ParseKey(id, text)
	}
	if err != nil {
		return nil, fmt.Errorf("the ACS key %s (%s): %w", id, file, err)
	}
	return key, nil
}

func readClients(configured map[string]Client) (map[string]*client, error) {
	clients := map[string]*client{}
	for id, c := range configured {
		key, err := ReadKey(id, c.File, c.Raw)
		if err != nil {
			return nil, err
		}
		c.Caller = cmp.Or(c.Caller, id)
		clients[id] = &client{Client: c, key: key, signers: map[string]*acs.Signer{}}
	}
	return clients, nil
}

// CreateKeyFile writes a private file whole, or fails with [fs.ErrExist]: no key is ever replaced.
func CreateKeyFile(file string, text []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(file), ".key-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(text)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err = os.Link(draft.Name(), file); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: %w", file, fs.ErrExist)
	}
	return err
}

func defaultKeyFile(home string) (string, error) {
	file := filepath.Join(home, DefaultKeyFile)
	if _, err := os.Stat(file); err == nil {
		return file, nil
	}
	err := os.MkdirAll(home, 0o700)
	if err == nil {
		err = CreateKeyFile(file, acs.GenerateSecret())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("making an ACS key: %w", err)
	}
	return file, nil
}
