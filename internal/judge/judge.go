// Package judge is the model layer: it puts one rule's question about one call to an
// OpenAI-compatible endpoint. Any answer that is not exactly what was asked for is an error,
// and the caller denies.
package judge

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/rawjson"
)

const (
	// largestCall bounds what is shown to the model. A larger call is refused, since a model
	// that saw only a part of it could not answer for the whole.
	largestCall  = 128 << 10
	largestReply = 1 << 20
)

// A Question is all that the model learns of the policy, with the call that it is about.
type Question struct {
	Question string
	MaySet   []string
	Call     *call.Call
	// Arguments are the call's, with rules' rewrites applied and secrets masked.
	Arguments rawjson.Value
	Actions   []call.Action
}

// An Answer is a model's checked answer.
type Answer struct {
	call.ModelAnswer

	// Verdict is modify only if Set is not empty. An ask can have edits too.
	Verdict call.Verdict
	// Set holds the arguments whose values the model changed.
	Set map[string]rawjson.Value
}

// A Judge asks one model. It is cheap to make, and safe for concurrent use.
type Judge struct {
	model  policy.Model
	masker *secrets.Masker
}

// New returns a judge for the model.
func New(model policy.Model) *Judge {
	return &Judge{model, secrets.NewMasker([]byte(rand.Text()))}
}

// Ask returns the model's answer within the model's time limit.
func (j *Judge) Ask(ctx context.Context, q Question) (Answer, error) {
	body, err := j.request(q)
	if err != nil {
		return Answer{}, err
	}
	call.Yield(ctx)
	ctx, cancel := context.WithTimeout(ctx, j.model.Timeout)
	defer cancel()
	reply, err := j.post(ctx, body)
	if errors.Is(err, context.DeadlineExceeded) {
		return Answer{}, fmt.Errorf("the model %s did not answer in time", j.model.Name)
	}
	if err != nil {
		return Answer{}, fmt.Errorf("the model %s could not be asked: %w", j.model.Name, err)
	}
	answer, err := readAnswer(reply, q)
	if err != nil {
		return Answer{}, fmt.Errorf("the answer of the model %s was refused: %s", j.model.Name, j.masker.Text(err.Error()))
	}
	answer.Model, answer.Reasoning = j.model.Name, j.masker.Text(answer.Reasoning)
	return answer, nil
}

var client = sync.OnceValue(func() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 32,
			// Without TLS, a proxy named in the environment could write the answer itself.
			Proxy: func(r *http.Request) (*url.URL, error) {
				if r.URL.Scheme != "https" {
					return nil, nil
				}
				return http.ProxyFromEnvironment(r)
			},
		},
		// The call goes to the address in the policy, and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
})

func (j *Judge) post(ctx context.Context, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, j.model.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	const endpoint = "/chat/completions"
	request.URL.Path = strings.TrimSuffix(strings.TrimSuffix(request.URL.Path, "/"), endpoint) + endpoint
	request.Header.Set("Content-Type", "application/json")
	if name := j.model.KeyEnv; name != "" {
		key := strings.TrimSpace(os.Getenv(name))
		if key == "" {
			return nil, fmt.Errorf("the environment variable %s, which should hold its key, is not set", j.masker.Text(name))
		}
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := client().Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper quotes the URL, whose query can hold a key
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, largestReply+1))
	switch status := response.StatusCode; {
	case len(reply) > largestReply:
		return nil, errors.New("its reply is over the limit of 1 MiB")
	case status == http.StatusOK:
		return reply, err
	case status == http.StatusUnauthorized || status == http.StatusForbidden: // such a reply can quote the key
		return nil, fmt.Errorf("%s answered %d; check the key that key_env names", request.URL.Host, status)
	default:
		failure, _ := rawjson.Parse(reply) // without a message, the status says enough
		detail := terminal.Line(terminal.Cut(j.masker.Text(failure.Get("error", "message").Text()), 200))
		return nil, fmt.Errorf("%s answered %d: %s", request.URL.Host, status, cmp.Or(detail, http.StatusText(status)))
	}
}
