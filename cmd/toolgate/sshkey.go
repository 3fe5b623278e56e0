package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/toolgate/toolgate/internal/sshkey"
)

const keyFlagUsage = "an SSH private key `file`, or the public key of one in ssh-agent"

// openSSHKey asks for a passphrase on the terminal, or else reads it from standard input.
func openSSHKey(file string) (*sshkey.Signer, error) {
	return sshkey.Open(file, func() ([]byte, error) {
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
	})
}
