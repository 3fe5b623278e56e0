package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/textfile"
)

// settings returns nil for a server that speaks plain HTTP.
func (t TLS) settings() (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	if t.Cert == "" || t.Key == "" {
		return nil, errors.New("tls needs both cert and key")
	}
	pair := &keyPair{files: t}
	if _, err := pair.current(nil); err != nil {
		return nil, fmt.Errorf("the TLS certificate %s and its key cannot be used: %w", t.Cert, err)
	}
	config := &tls.Config{GetCertificate: pair.current, MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"}}
	if t.ClientCA == "" {
		return config, nil
	}
	authorities, err := textfile.Read(t.ClientCA)
	if err != nil {
		return nil, err
	}
	// People come in by the same port, and have no certificate.
	config.ClientAuth, config.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
	if !config.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("%s holds no PEM certificate", t.ClientCA)
	}
	return config, nil
}

// A keyPair follows the renewals of a certificate.
type keyPair struct {
	files TLS

	mu       sync.Mutex
	loaded   *tls.Certificate
	modified time.Time
}

// current keeps the last good pair while the files are being replaced one by one.
func (k *keyPair) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	info, err := os.Stat(k.files.Cert)
	if err == nil && (k.loaded == nil || !info.ModTime().Equal(k.modified)) {
		if err = k.load(); err == nil {
			k.modified = info.ModTime()
		}
	}
	if k.loaded == nil {
		return nil, err
	}
	return k.loaded, nil
}

func (k *keyPair) load() error {
	cert, certErr := textfile.Read(k.files.Cert)
	key, keyErr := textfile.Read(k.files.Key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err == nil {
		k.loaded = &pair
	}
	return err
}
