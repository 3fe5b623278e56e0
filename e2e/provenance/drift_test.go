package provenance_test

import (
	"testing"

	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func TestDrift(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	names := m.Write("names.json", `["get_balance","refund","how_to_close","delete_account"]`)
	drift := func(registry, name, buckets string, flags ...string) []string {
		return append([]string{"tools", "drift", "--registry", registry, "--classification", m.Write(name, buckets)}, flags...)
	}
	const good = "\ufeffreal_dispatch: [refund]\r\nread_only:\r\n  - get_balance\r\n  - delete_account\r\n  - gone\r\nnative_only: [how_to_close]\r\n"
	want(t, m.JSON(drift(names, "good.yaml", good)...), map[string]string{"/ok": "true", "/executing": "3", "/stale/0": "gone", "/looks_like_write/0": "delete_account"})
	m.Fails(1, drift(names, "good.yaml", good, "--strict"), "FAILED")
	want(t, m.JSON(drift(m.Write("names.txt", "\ufeffrefund\r\n\r\nget_balance\r\n"), "good.yaml", good)...), map[string]string{"/ok": "true", "/executing": "2"})

	listed := m.Write("list.json", `{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"a"},{"name":"b"}]}}`)
	out := m.Run("", drift(listed, "bad.json", `{"read_only":["a"],"native_only":["a"]}`, "--json")...)
	want(t, rawjson.MustParse(out.Stdout), map[string]string{"/ok": "false", "/unclassified/0": "b", "/duplicated/0": "a"})
	if out.Status != 1 {
		t.Errorf("exit status %d", out.Status)
	}
	m.Fails(2, drift(names, "typo.yaml", "readonly: [a]"), "typo.yaml", `did you mean "read_only"`)
	m.Fails(2, drift(m.Write("page.json", `{"tools":[],"nextCursor":"2"}`), "good.yaml", good), "page.json", "one page")

	live := append([]string{"tools", "drift", "--classification", m.Write("wiki.yaml", "read_only: [get_page]"), "--"}, wiki(t).Command()...)
	testkit.Contains(t, m.Must(live...), "ok: 1 executing")
}
