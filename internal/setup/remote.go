package setup

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/harness"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/setup/layout"
	"github.com/toolgate/toolgate/internal/wiring"
)

// A remote entry becomes a local one by renaming its members in place. The headers become
// variables, so their values never move and never show in a process list.

const bearerMember = "bearer_token_env_var"

func headersMember(s harness.Server) string {
	if harness.IsTOML(s.File.Path) {
		return "http_headers"
	}
	return "headers"
}

func remoteObstacle(s harness.Server) error {
	address, _ := s.URL()
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return s.Value.Get(name).Exists() })
	}
	credential := regexp.MustCompile(`(?i)auth|key|token|secret`)
	signsItself := has(bearerMember)
	for name := range s.Value.Get(headersMember(s)).Members() {
		signsItself = signsItself || credential.MatchString(name.Text())
	}
	switch transport := s.Value.Get("type").Text(); {
	case has("oauth", "auth", "authProviderType", "scopes", "oauth_resource"):
		return errors.New("it signs in by OAuth, which only the client can do")
	case transport != "" && !strings.HasSuffix(strings.ToLower(transport), "http") || strings.HasSuffix(strings.TrimSuffix(address, "/"), "/sse"):
		return errors.New("it does not speak Streamable HTTP")
	case has("headersHelper", "http_headers_helper", "bearer_token", "env_http_headers", "env", "env_vars", "args"):
		return errors.New("the client works out its headers")
	case len(secrets.Find([]byte(address))) > 0:
		return errors.New("its URL holds a secret, which a command line would show")
	case !signsItself && !answersWithoutSignIn(address):
		return errors.New("it has no credential of its own, so it may sign in by OAuth, which only the client can do")
	}
	return nil
}

// answersWithoutSignIn asks a server on this machine. No other is contacted.
func answersWithoutSignIn(address string) bool {
	if egress := paths.Egress(address); !egress.Has(call.Loopback) {
		return false
	}
	request, err := http.NewRequest(http.MethodPost, address, strings.NewReader(
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"toolgate","version":"1"}}}`))
	if err != nil {
		return false
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	client := http.Client{Timeout: 3 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func (c *Change) wrapRemote(s harness.Server, proxy harness.Command) error {
	_, member := s.URL()
	address, command, headers := child(s.Path, member), child(s.Path, "command"), child(s.Path, headersMember(s))
	args := append(quoted(proxy[1:]), `"--url"`, c.doc.Literal(address...))
	count := 0
	for name := range s.Value.Get(headersMember(s)).Members() {
		count++
		variable := "TOOLGATE_HEADER_" + strconv.Itoa(count)
		args = append(args, `"--header"`, layout.Quote(name.Text()+": {env:"+variable+"}"))
		c.doc.Rename(child(headers, name.Text()), variable)
	}
	if count > 0 {
		c.doc.Rename(headers, "env")
	}
	if variable := s.Value.Get(bearerMember); variable.Exists() {
		bearer := child(s.Path, bearerMember)
		args = append(args, `"--header"`, layout.Quote("Authorization: Bearer {env:"+variable.Text()+"}"))
		c.doc.Replace(bearer, "["+c.doc.Literal(bearer...)+"]")
		c.doc.Rename(bearer, "env_vars")
	}
	if transport := child(s.Path, "type"); s.Value.Get("type").Exists() {
		c.found[harness.Pointer(transport)] = c.doc.Literal(transport...)
		c.doc.Replace(transport, `"stdio"`)
	}
	c.found[harness.Pointer(command)] = member
	c.doc.Replace(address, layout.Quote(proxy[0]))
	c.doc.Rename(address, "command")
	c.doc.AddAfter(command, "args", list(args))
	return c.doc.Err()
}

func (c *Change) unwrapRemote(s harness.Server, line wiring.Line) {
	command, args, env := child(s.Path, "command"), child(s.Path, "args"), child(s.Path, "env")
	c.doc.Replace(command, c.doc.Literal(child(args, strconv.Itoa(slices.Index(s.Command(), "--url")))...))
	c.doc.Remove(args)
	c.doc.Rename(command, cmp.Or(c.found[harness.Pointer(command)], s.File.URLMember, "url"))
	if transport := child(s.Path, "type"); s.Value.Get("type").Exists() {
		c.doc.Replace(transport, cmp.Or(c.found[harness.Pointer(transport)], `"http"`))
	}
	for _, header := range line.Headers {
		if name, variable, ok := strings.Cut(strings.TrimSuffix(header, "}"), ": {env:"); ok {
			c.doc.Rename(child(env, variable), name)
		}
	}
	if s.Value.Get("env").Exists() {
		c.doc.Rename(env, headersMember(s))
	}
	if bearer := child(s.Path, "env_vars"); s.Value.Get("env_vars").Len() == 1 {
		c.doc.Replace(bearer, c.doc.Literal(child(bearer, "0")...))
		c.doc.Rename(bearer, bearerMember)
	}
}
