// Package sshkey signs and verifies with the SSH keys that people already have.
// Signatures are in OpenSSH's own format, so `ssh-keygen -Y verify` checks them too.
package sshkey

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/toolgate/toolgate/internal/textfile"
)

// A Signer holds a private key, or reaches one in ssh-agent.
type Signer struct{ key ssh.Signer }

// Open reads a key file. For a public key, and for a locked private key that ssh-agent holds,
// the agent signs. Otherwise passphrase is called to unlock the key.
func Open(file string, passphrase func() ([]byte, error)) (*Signer, error) {
	text, err := textfile.Read(file)
	if err != nil {
		return nil, err
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil {
		return fromAgent(public)
	}
	key, err := ssh.ParsePrivateKey(text)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if locked.PublicKey != nil {
			if signer, err := fromAgent(locked.PublicKey); err == nil {
				return signer, nil
			}
		}
		var secret []byte
		if secret, err = passphrase(); err == nil {
			key, err = ssh.ParsePrivateKeyWithPassphrase(text, secret)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as an SSH key: %w", file, err)
	}
	return &Signer{key}, nil
}

func fromAgent(public ssh.PublicKey) (*Signer, error) {
	connection, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil, errors.New("a public key signs through ssh-agent, and none is running; name the private key instead")
	}
	keys, err := agent.NewClient(connection).Signers()
	for _, key := range keys {
		if bytes.Equal(key.PublicKey().Marshal(), public.Marshal()) {
			return &Signer{key}, nil // the connection serves the signer until the command ends
		}
	}
	missing := fmt.Errorf("ssh-agent does not hold the key %s; add it with ssh-add", ssh.FingerprintSHA256(public))
	return nil, errors.Join(missing, err, connection.Close())
}

// Public returns the public key, as a line of authorized_keys.
func (s *Signer) Public() string {
	return string(bytes.TrimSpace(ssh.MarshalAuthorizedKey(s.key.PublicKey())))
}

// Sign returns an armoured signature. The namespace keeps it from counting for another purpose.
func (s *Signer) Sign(namespace string, message []byte) (string, error) {
	signature, err := sshsig.Sign(bytes.NewReader(message), s.key, sshsig.HashSHA512, namespace)
	if err != nil {
		return "", err
	}
	return string(sshsig.Armor(signature)), nil
}

// Verify checks a signature, and returns the [Fingerprint] of the key that made it.
// Whether that key is trusted is the caller's question.
func Verify(namespace string, message []byte, armoured string) (fingerprint string, err error) {
	signature, err := sshsig.Unarmor([]byte(armoured))
	if err != nil {
		return "", fmt.Errorf("the signature cannot be read: %w", err)
	}
	if err := sshsig.Verify(bytes.NewReader(message), signature, signature.PublicKey, signature.HashAlgorithm, namespace); err != nil {
		return "", errors.New("the signature does not match what was signed")
	}
	return ssh.FingerprintSHA256(signature.PublicKey), nil
}

// Fingerprint returns the SHA256 fingerprint of a public key, given as a line of authorized_keys.
func Fingerprint(public string) (string, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(public))
	if err != nil {
		return "", errors.New("not an SSH public key, such as the line in id_ed25519.pub")
	}
	return ssh.FingerprintSHA256(key), nil
}
