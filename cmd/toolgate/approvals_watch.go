package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/terminal"
)

// watchQueue rings for each held call and takes yes or no, until its input ends.
func watchQueue(ctx context.Context, p *pipeline.Pipeline, f *answerFlags) (err error) {
	if f.key != "" { // before anything else reads the terminal, since it may need a passphrase
		if f.signer, err = openSSHKey(f.key); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	lines := make(chan string)
	go func() {
		defer close(lines)
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			lines <- input.Text()
		}
	}()
	var strays chan string // what a person types before a call is shown must not answer it
	if interactive() {
		strays = lines
	}
	fmt.Println("Waiting for held calls. Ctrl-C ends this.")
	seen := map[string]bool{}
	for {
		pending, err := p.Approvals.Pending(ctx)
		if err != nil {
			return err
		}
		for _, item := range pending {
			if !seen[item.ID] && !askAbout(ctx, p, item, f, lines) {
				return nil
			}
			seen[item.ID] = true
		}
		select {
		case <-ctx.Done():
			return nil
		case _, open := <-strays:
			if !open {
				return nil
			}
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// askAbout reports whether the person is still there.
func askAbout(ctx context.Context, p *pipeline.Pipeline, item *approval.Item, f *answerFlags, lines <-chan string) bool {
	fmt.Printf("\a\n%s\n%s", terminal.Bold.On("Request   "+item.ID), item.Prompt())
	if item.SecondPerson && f.key == "" {
		fmt.Printf("A checker can sign it: toolgate approvals approve %s --key FILE\n", item.ID)
		return true
	}
	fmt.Print("Approve? [y/n, or Enter to leave it] ")
	var line string
	var open bool
	select {
	case line, open = <-lines:
	case <-ctx.Done():
	}
	if !open || line == "" {
		return open
	}
	answer := *f
	if answer.approved = isYes(line); !item.SecondPerson {
		answer.key = ""
	}
	current, err := p.Approvals.Get(ctx, item.ID) // it may have ended while the person read
	if err == nil {
		current, err = answer.give(ctx, p, current)
	}
	if err == nil {
		err = (&app{}).reportAnswer(current)
	}
	if err != nil {
		notify(err.Error())
	}
	return true
}
