package testkit

import (
	"path/filepath"
	"testing"

	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/rawjson"
)

// SampleTools returns the real tool descriptors of the sample, by server.
func SampleTools(t testing.TB) map[string][]rawjson.Value {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(Shared(t, "data/mcp-tools"), "*.json"))
	if len(files) == 0 {
		t.Fatal("the sample has no tool lists")
	}
	servers := map[string][]rawjson.Value{}
	for _, file := range files {
		list, err := textfile.ReadDocument(file)
		if err != nil {
			t.Fatal(err)
		}
		server := list.Get("server").Text()
		for tool := range list.Get("tools").Elements() {
			servers[server] = append(servers[server], tool)
		}
	}
	return servers
}
