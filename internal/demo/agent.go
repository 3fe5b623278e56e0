package demo

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/toolgate/toolgate/rawjson"
)

// An agent is the MCP client of the demo: it speaks to a real `toolgate run`.
type agent struct {
	proxy   *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	notices strings.Builder
	lastID  int
}

func startAgent(proxy *exec.Cmd) (*agent, error) {
	in, inErr := proxy.StdinPipe()
	out, outErr := proxy.StdoutPipe()
	a := &agent{proxy: proxy, in: in, out: bufio.NewReader(out)}
	proxy.Stderr = &a.notices
	if err := errors.Join(inErr, outErr, proxy.Start()); err != nil {
		return nil, err
	}
	_, err := a.request("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"demo","version":"1"}}`)
	if err == nil {
		_, err = fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	}
	if err == nil {
		_, err = a.request("tools/list", `{}`)
	}
	if err != nil {
		return nil, errors.Join(err, a.stop())
	}
	return a, nil
}

func (a *agent) request(method, params string) (result rawjson.Value, err error) {
	a.lastID++
	if _, err := fmt.Fprintf(a.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", a.lastID, method, params); err != nil {
		return result, err
	}
	for {
		line, err := a.out.ReadBytes('\n')
		if err != nil {
			return result, fmt.Errorf("the proxy gave no answer to %s: %w", method, err)
		}
		response, err := rawjson.Parse(line)
		if failure := response.Get("error", "message"); failure.Exists() {
			err = errors.New(failure.Text())
		}
		if err != nil || response.Get("result").Exists() {
			return response.Get("result"), err
		}
	}
}

func (a *agent) stop() error {
	if err := errors.Join(a.in.Close(), a.proxy.Wait()); err != nil {
		return fmt.Errorf("the proxy failed: %w: %s", err, a.notices.String())
	}
	return nil
}
