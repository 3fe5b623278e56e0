// Package keys holds the installation's secret, and derives a key from it for each purpose.
package keys

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

const (
	space, name = "keys", "installation"
	size        = 32
)

// Secret returns the installation's random key, which the first caller makes. A read-only store
// that has none yields a key that is not kept.
func Secret(ctx context.Context, records store.Records) ([]byte, error) {
	secret, err := records.Get(ctx, space, name)
	if errors.Is(err, store.ErrNotFound) {
		secret = make([]byte, size)
		rand.Read(secret)
		switch err = records.Create(ctx, space, name, secret, time.Time{}); {
		case errors.Is(err, store.ErrExists):
			secret, err = records.Get(ctx, space, name)
		case errors.Is(err, store.ErrReadOnly):
			err = nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the installation's key: %w", err)
	}
	return secret, nil
}

// Derive returns the 32-byte key for one purpose. It tells nothing about the secret or other keys.
func Derive(secret []byte, purpose string) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}
