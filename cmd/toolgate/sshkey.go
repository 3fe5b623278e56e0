package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/sshkey"
	"github.com/toolgate/toolgate/internal/textfile"
)

const keyFlagUsage = "an SSH private key `file`, or the public key of one in ssh-agent"

func openSSHKey(file string) (*sshkey.Signer, error) { return sshkey.Open(file, passphraseFor(file)) }

// openSigningKey opens a key that signs descriptors, cards and lock files.
func openSigningKey(file string) (*signature.Signer, error) {
	text, err := textfile.Read(file)
	if err != nil {
		return nil, err
	}
	signer, err := signature.ParseSigner(text, passphraseFor(file))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return signer, nil
}

// passphraseFor asks on the terminal, or else reads standard input.
func passphraseFor(file string) func() ([]byte, error) {
	return func() ([]byte, error) {
		if stdin := int(os.Stdin.Fd()); term.IsTerminal(stdin) {
			fmt.Fprintf(os.Stderr, "Passphrase for %s: ", file)
			defer fmt.Fprintln(os.Stderr)
			return term.ReadPassword(stdin)
		}
		line, _ := bufio.NewReader(os.Stdin).ReadBytes('\n')
		if len(line) == 0 {
			return nil, errors.New("it needs a passphrase: use a terminal, ssh-agent or standard input")
		}
		return bytes.TrimRight(line, "\r\n"), nil
	}
}
