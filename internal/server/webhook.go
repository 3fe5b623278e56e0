package server

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolgate/toolgate/internal/approval"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/terminal"
)

// A Webhook is told of each call that joins the approval queue.
type Webhook struct {
	URL    string `yaml:"url" env:"allowed"`
	Secret string `yaml:"secret" env:"allowed"`
}

const (
	webhookBacklog  = 1000
	webhookAttempts = 4
	webhookPatience = 10 * time.Second
)

// An announcement is a Slack message, with the same facts as members. It holds nothing of the
// call's arguments, which also rules out the reasons: they quote them.
type announcement struct {
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`

	Event        string    `json:"event"`
	ID           string    `json:"id"`
	Server       string    `json:"server,omitempty"`
	Tool         string    `json:"tool"`
	Rules        []string  `json:"rules"`
	SecondPerson bool      `json:"second_person"`
	Expires      time.Time `json:"expires"`
	URL          string    `json:"url"`
}

func (s *Server) announcementOf(r *approval.Request) *announcement {
	short := func(name string) string { return terminal.Line(terminal.Cut(name, 100)) }
	a := &announcement{
		Event: "approval.pending", ID: r.ID, Server: short(r.Server), Tool: short(r.Tool), Rules: r.Rules(),
		SecondPerson: r.SecondPerson, Expires: r.Expires, URL: s.URL + "/approvals/" + r.ID,
	}
	// A server names its own tools. The name must not mention a channel, or become a link.
	plain := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "://", ": //").Replace
	a.Text = fmt.Sprintf("toolgate: %s is waiting for approval %s, held by %s. %s", plain(short(r.Name())), r.ID, plain(strings.Join(a.Rules, ", ")), a.URL)
	return a
}

func (s *Server) startWebhook() error {
	hook := s.config.Webhook
	if hook == nil {
		return nil
	}
	if address, err := url.Parse(hook.URL); err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return errors.New("webhook.url must be an http or https URL")
	}
	if hook.Secret == "" {
		return errors.New("webhook.secret is missing: it signs each announcement")
	}
	backlog, closing, finished := make(chan *announcement, webhookBacklog), make(chan struct{}), make(chan struct{})
	ctx, abandon := context.WithCancel(context.Background())
	s.pipeline.Watch(pipeline.Watcher{Held: func(r *approval.Request) {
		select {
		case backlog <- s.announcementOf(r):
		default:
			s.metrics.add(deliveries, "dropped", "")
		}
	}})
	go func() {
		defer close(finished)
		for {
			select {
			case a := <-backlog:
				s.deliver(ctx, a)
			case <-closing:
				for len(backlog) > 0 && ctx.Err() == nil {
					s.deliver(ctx, <-backlog)
				}
				return
			}
		}
	}()
	s.onShutdown(func() error {
		close(closing)
		time.AfterFunc(2*time.Second, abandon)
		<-finished
		return nil
	})
	return nil
}

func (s *Server) deliver(ctx context.Context, a *announcement) {
	body, err := json.Marshal(a)
	for attempt, again := 0, err == nil; again && attempt < webhookAttempts; attempt++ {
		select {
		case <-time.After(time.Duration(attempt*attempt) * time.Second):
		case <-ctx.Done():
		}
		again, err = s.config.Webhook.post(ctx, body)
	}
	if err != nil {
		s.metrics.add(deliveries, "failed", "")
		s.notify(fmt.Sprintf("the webhook was not told of approval %s: %s", a.ID, err))
		return
	}
	s.metrics.add(deliveries, "delivered", "")
}

// post signs as Slack signs its own requests, so that any Slack library can verify them.
func (hook *Webhook) post(ctx context.Context, body []byte) (tryAgain bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(body))
	if err != nil {
		return false, errors.Unwrap(err)
	}
	now, mac := strconv.FormatInt(time.Now().Unix(), 10), hmac.New(sha256.New, []byte(hook.Secret))
	fmt.Fprintf(mac, "v0:%s:%s", now, body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Slack-Request-Timestamp", now)
	request.Header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
	client := http.Client{Timeout: webhookPatience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return true, errors.Unwrap(err) // without the URL, which is itself a credential
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return false, nil
	}
	return response.StatusCode >= 500 || response.StatusCode == http.StatusTooManyRequests, fmt.Errorf("it answered with status %d", response.StatusCode)
}
