package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Errors that every store returns in the same cases.
var (
	ErrNotFound = errors.New("no such record")
	ErrExists   = errors.New("the record already exists")
)

// Records is working state: small values by space and key. No operation waits for another
// process, even a suspended one, and a write is on disk when it returns. A key is any text.
// A record past its expiry is gone; the zero time never expires.
type Records interface {
	// Get returns [ErrNotFound] for a missing record.
	Get(ctx context.Context, space, key string) ([]byte, error)
	// Put writes a record in one step, replacing any other.
	Put(ctx context.Context, space, key string, value []byte, expires time.Time) error
	// Create writes a record unless there is one. Of any number of racing callers exactly one
	// succeeds and the rest get [ErrExists], which is how things are spent once.
	Create(ctx context.Context, space, key string, value []byte, expires time.Time) error
	// Delete succeeds for a missing record too.
	Delete(ctx context.Context, space, key string) error
	// List returns a space's records, sorted by key.
	List(ctx context.Context, space string) ([]Record, error)
}

// A Record is one value of a space.
type Record struct {
	Key     string
	Value   []byte
	Expires time.Time
}

// A Table is one space of [Records] whose values are a T, kept as JSON.
type Table[T any] struct {
	Records Records
	Space   string
}

var asWritten = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

// Get returns nil, and no error, for a missing record.
func (t Table[T]) Get(ctx context.Context, key string) (*T, error) {
	data, err := t.Records.Get(ctx, t.Space, key)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return t.decode(key, data)
}

// Put is [Records.Put].
func (t Table[T]) Put(ctx context.Context, key string, value *T, expires time.Time) error {
	data, err := json.Marshal(value, asWritten)
	if err != nil {
		return err
	}
	return t.Records.Put(ctx, t.Space, key, data, expires)
}

// Create is [Records.Create].
func (t Table[T]) Create(ctx context.Context, key string, value *T, expires time.Time) error {
	data, err := json.Marshal(value, asWritten)
	if err != nil {
		return err
	}
	return t.Records.Create(ctx, t.Space, key, data, expires)
}

// Delete is [Records.Delete].
func (t Table[T]) Delete(ctx context.Context, key string) error {
	return t.Records.Delete(ctx, t.Space, key)
}

// List returns every value, sorted by key.
func (t Table[T]) List(ctx context.Context) ([]*T, error) {
	records, err := t.Records.List(ctx, t.Space)
	if err != nil {
		return nil, err
	}
	values := make([]*T, len(records))
	for i, record := range records {
		if values[i], err = t.decode(record.Key, record.Value); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (t Table[T]) decode(key string, data []byte) (*T, error) {
	value := new(T)
	if err := json.Unmarshal(data, value, asWritten); err != nil {
		return nil, fmt.Errorf("the store's record %s/%s is damaged (see `toolgate doctor --repair`): %w", t.Space, key, err)
	}
	return value, nil
}
