package proxy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

// A visit is what an SDK's client does with a guarded server, and a report is what it saw.
type visit struct {
	Command []string   `json:"command"`
	URL     string     `json:"url"`
	Calls   []toolCall `json:"calls"`
	Answers []bool     `json:"answers"`
}

type toolCall struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

type report struct {
	Tools   int
	Results []rawjson.Value
	Prompts []string
}

func (r report) response(i int) rawjson.Value {
	return rawjson.MustParse(`{"result":` + r.Results[i].String() + "}")
}

func use(name, format string, args ...any) toolCall {
	return toolCall{name, fmt.Appendf(nil, format, args...)}
}

type client func(*testkit.Machine, visit) report

func onMachine(m *testkit.Machine, command ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.T.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = m.Project, m.Env
	return cmd
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func typeScriptClient(m *testkit.Machine, v visit) (seen report) {
	v.Answers = append([]bool{}, v.Answers...)
	cmd := onMachine(m, testkit.Program(m.T, "node"), must(filepath.Abs("testdata/client.cjs")), string(must(json.Marshal(v))))
	cmd.Env = append([]string{"NODE_PATH=" + filepath.Join(testkit.Peers(), "node_modules")}, cmd.Env...)
	var out strings.Builder
	cmd.Stdout = &out
	if testkit.Start(m.T, cmd).Wait() != 0 || json.Unmarshal([]byte(out.String()), &seen) != nil {
		m.T.Fatalf("the client failed after printing %q", &out)
	}
	return seen
}

func goClient(revision string) client {
	return func(m *testkit.Machine, v visit) (seen report) {
		t, options := m.T, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}
		if v.Answers != nil {
			options.ElicitationHandler = func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				if seen.Prompts = append(seen.Prompts, request.Params.Message); v.Answers[len(seen.Prompts)-1] {
					return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"approve": true}}, nil
				}
				return &mcp.ElicitResult{Action: "decline"}, nil
			}
		}
		var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: v.URL}
		if v.URL == "" {
			transport = &mcp.CommandTransport{Command: onMachine(m, v.Command...)}
		}
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
		check(err)
		defer session.Close()
		list, err := session.ListTools(t.Context(), nil)
		check(err)
		seen.Tools = len(list.Tools)
		for _, c := range v.Calls {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: c.Name, Arguments: c.Arguments})
			check(err)
			seen.Results = append(seen.Results, must(rawjson.Parse(must(json.Marshal(result)))))
		}
		return seen
	}
}

// withEachClient hands the test a way to visit a server through the proxy, and one to visit it directly.
func withEachClient(t *testing.T, test func(t *testing.T, m *testkit.Machine, guarded, direct func(visit) report)) {
	if testing.Short() {
		t.Skip("starts real clients and servers")
	}
	for name, run := range map[string]client{"TypeScript": typeScriptClient, "Go": goClient(""), "Go legacy": goClient(legacy)} {
		for _, transport := range []string{"stdio", "http"} {
			t.Run(name+" over "+transport, func(t *testing.T) {
				t.Parallel()
				m := testkit.NewMachine(t)
				test(t, m, func(v visit) report {
					if transport == "http" {
						v.URL = m.ListenProxy(v.Command...).URL()
					}
					v.Command = append([]string{testkit.Binary(t), "run"}, v.Command...)
					return run(m, v)
				}, func(v visit) report { return run(m, v) })
			})
		}
	}
}

func TestTheFilesystemServer(t *testing.T) {
	withEachClient(t, func(t *testing.T, m *testkit.Machine, guarded, _ func(visit) report) {
		server := []string{testkit.Program(t, "mcp-server-filesystem"), m.Home}
		content := "port = 80\ngithub = " + secret + "\n"
		key, link, settings := m.Write(".ssh/id_rsa", "not for the model"), filepath.Join(m.Project, "notes.txt"), m.Write("project/settings.ini", content)
		if err := os.Symlink(key, link); err != nil {
			t.Fatal(err)
		}
		seen := guarded(visit{Command: server, Calls: []toolCall{
			use("read_text_file", `{"path":"~/.ssh/id_rsa"}`), use("read_text_file", `{"path":%q}`, link),
			use("read_multiple_files", `{"paths":[%q,%q]}`, settings, key), use("read_text_file", `{"path":%q}`, settings),
		}})
		for i := range 3 {
			stopped(t, seen.response(i), "builtin.credential-read")
		}
		masked(t, unstamped(t, ran(t, seen.response(3))))

		seen = guarded(visit{Command: server, Calls: []toolCall{
			use("write_file", `{"path":%q,"content":%q}`, settings, testkit.ResultText(seen.response(3))),
			use("edit_file", `{"path":%q,"edits":[{"oldText":"port = 80","newText":"port = 81"}]}`, settings),
		}})
		stopped(t, seen.response(0), "mask")
		ran(t, seen.response(1))
		equal(t, string(must(os.ReadFile(settings))), strings.Replace(content, "80", "81", 1))
	})
}

func TestTheEverythingServer(t *testing.T) {
	withEachClient(t, func(t *testing.T, _ *testkit.Machine, guarded, direct func(visit) report) {
		v := visit{Command: []string{testkit.Program(t, "mcp-server-everything")}, Calls: []toolCall{
			use("echo", `{"message":"a<b"}`), use("get-sum", `{"a":1,"b":2}`), use("get-tiny-image", "{}"),
			use("get-structured-content", `{"location":"Chicago"}`), use("get-resource-links", `{"count":2}`),
			use("trigger-long-running-operation", `{"duration":0.1,"steps":2}`),
		}}
		want, seen := direct(v), guarded(v)
		equal(t, seen.Tools, want.Tools)
		for i := range v.Calls {
			equal(t, string(rawjson.MustParse(unstamped(t, ran(t, seen.response(i)))).AppendCanonical(nil)), string(want.Results[i].AppendCanonical(nil)))
		}
	})
}

func TestRealClientsAreAsked(t *testing.T) {
	withEachClient(t, func(t *testing.T, m *testkit.Machine, guarded, _ func(visit) report) {
		m.Policy(holdAppend)
		server, line := testkit.NewMCPServer(t, appendTool), use("append_line", `{"line":"hello"}`)
		seen := guarded(visit{Command: server.Command(), Calls: []toolCall{line, line, line}, Answers: []bool{false, true, false}})
		stopped(t, seen.response(0), "not approved")
		ran(t, seen.response(1))
		stopped(t, seen.response(2), "not approved")
		equal(t, server.Calls(), 1)
		equal(t, len(seen.Prompts), 3)
		testkit.Contains(t, seen.Prompts[0], "hello", "Notes are shared.")
	})
}

func TestARealServerOverEachHTTPTransport(t *testing.T) {
	withEachClient(t, func(t *testing.T, _ *testkit.Machine, guarded, _ func(visit) report) {
		server := mcp.NewServer(&mcp.Implementation{Name: "real", Version: "1"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: "get_note"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: secret}}}, nil, nil
		})
		same := func(*http.Request) *mcp.Server { return server }
		for _, handler := range []http.Handler{
			mcp.NewSSEHandler(same, nil),
			mcp.NewStreamableHTTPHandler(same, &mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}),
			mcp.NewStreamableHTTPHandler(same, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}),
		} {
			seen := guarded(visit{Command: []string{"--url", testkit.Serve(t, handler)}, Calls: []toolCall{use("get_note", "{}")}})
			masked(t, unstamped(t, ran(t, seen.response(0))))
		}
	})
}

// passedChecks runs the conformance suite, and counts the checks that pass by scenario and id.
func passedChecks(m *testkit.Machine, url, revision string) (passed map[string]int, failures map[string]string) {
	dir := m.T.TempDir()
	testkit.Start(m.T, onMachine(m, testkit.Program(m.T, "conformance"), "server", "--url", url, "--requirements", revision, "-o", dir)).Wait()
	passed, failures = map[string]int{}, map[string]string{}
	timestamp := regexp.MustCompile(`-\d{4}-\d\d-\d\dT.*`)
	for _, file := range must(filepath.Glob(filepath.Join(dir, "*", "checks.json"))) {
		for check := range must(rawjson.Parse(must(os.ReadFile(file)))).Elements() {
			name := timestamp.ReplaceAllString(filepath.Base(filepath.Dir(file)), "") + "/" + check.Get("id").Text()
			if check.Get("status").Is("SUCCESS") {
				passed[name]++
			} else {
				failures[name] = check.String()
			}
		}
	}
	return passed, failures
}

func TestConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the whole suite")
	}
	for revision, atLeast := range map[string]int{legacy: 82, modern: 165} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			m := testkit.NewMachine(t)
			freshServer := func() string {
				listener := must(net.Listen("tcp", "127.0.0.1:0"))
				address := listener.Addr().String()
				_ = listener.Close()
				testkit.Start(t, onMachine(m, testkit.Program(t, "everything-server"), "-http="+address, fmt.Sprint("-stateless=", revision == modern)))
				testkit.Eventually(t, "the server", func() bool {
					conn, err := net.Dial("tcp", address)
					return err == nil && conn.Close() == nil
				})
				return "http://" + address + "/mcp"
			}
			direct, _ := passedChecks(m, freshServer(), revision)
			guarded, failures := passedChecks(m, m.ListenProxy("--url", freshServer()).URL(), revision)
			total := 0
			for name, n := range direct {
				if total += n; guarded[name] < n {
					t.Errorf("%s passes only directly: %.1500s", name, failures[name])
				}
			}
			if t.Logf("%d checks pass directly", total); total < atLeast {
				t.Errorf("want at least %d", atLeast)
			}
		})
	}
}
