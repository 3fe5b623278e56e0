package content_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/content"
	"github.com/toolgate/toolgate/internal/inspect/injection"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/internal/inspect/sieve"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

var masker = secrets.NewMasker([]byte("a key for tests"))

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func quote(text string) string { return string(rawjson.AppendQuote(nil, text)) }

func unmarked(text string) string { return strings.NewReplacer("«", "", "»", "").Replace(text) }

func masked(t *testing.T, document string) rawjson.Value {
	t.Helper()
	v := rawjson.MustParse(document)
	out, err := v.Edited(content.Scan(v, content.Result, masker).Masks...)
	if err != nil {
		t.Fatal(err)
	}
	if alone := v.Apply(nil, masker.JSON(v)...); string(alone) != out.String() {
		t.Errorf("Masker.JSON gives %s, Scan gives %s", alone, out)
	}
	return out
}

func TestEachSecretIsFoundExactlyAndItsTwinPasses(t *testing.T) {
	rng := seeded()
	for _, c := range secretCases() {
		for shift := range 16 { // every alignment with the sieve's steps
			marked := strings.Repeat(" ", shift) + fill(rng, c.text)
			want := secrets.Match{Start: strings.Index(marked, "«"), End: strings.Index(marked, "»") - len("«"), Kind: c.kind}
			if got := secrets.Find([]byte(unmarked(marked))); !slices.Equal(got, []secrets.Match{want}) {
				t.Errorf("%q: got %v, want %v", marked, got, want)
				break
			}
			twin := unmarked(fill(rng, c.twin))
			if got := content.ScanText([]byte(twin), content.Result); got != nil {
				t.Errorf("twin %q: %v", twin, got)
				break
			}
		}
	}
}

func TestRandomTokensAreNotMissed(t *testing.T) {
	const tries = 500
	rng := seeded()
	for _, c := range secretCases() {
		missed := 0
		for range tries {
			if len(secrets.Find([]byte(unmarked(fill(rng, c.text))))) == 0 {
				missed++
			}
		}
		// Now and then a short random value spells words, and is taken for a name.
		if missed > tries/100 || missed > 0 && strings.HasPrefix(c.text, "Deploy") {
			t.Errorf("%q: missed %d of %d", c.text, missed, tries)
		}
	}
}

func TestMasksAreStableAndStopAWriteBack(t *testing.T) {
	rng := seeded()
	for _, c := range secretCases() {
		text := unmarked(fill(rng, c.text))
		once := masker.Text(text)
		if got := content.ScanText([]byte(once), content.Arguments); len(got) != 1 || got[0].Kind != call.OwnMask {
			t.Errorf("%q as an argument: %v", once, got)
		}
		if !secrets.HasMask([]byte(encode("file: "+once))) || secrets.HasMask([]byte(text)) {
			t.Errorf("HasMask is wrong about %q", once)
		}
		if once == secrets.NewMasker([]byte("another key")).Text(text) {
			t.Errorf("%q does not depend on the key", once)
		}
	}
	if prose := "Masks look like [REDACTED:github-token:0123456789ab] or [REDACTED:kind:fingerprint]."; content.ScanText([]byte(prose), content.Arguments) != nil {
		t.Error("prose about masks was taken for one")
	}
}

func TestSecretsInNestedJSONAndBase64(t *testing.T) {
	rng := seeded()
	for _, c := range secretCases() {
		text := unmarked(fill(rng, c.text))
		nested := masked(t, quote(`{"out":`+quote(text)+`}`)).Text()
		if inner, err := rawjson.Parse([]byte(nested)); err != nil || inner.Get("out").Text() != masker.Text(text) {
			t.Errorf("nested: %s (%v), want %q", nested, err, masker.Text(text))
		}
		file := "# settings of the app\n" + text
		blob := masked(t, `{"blob":"`+encode(file)+`"}`).Get("blob").Text()
		if blob != encode(masker.Text(file)) {
			t.Errorf("blob of %q: %s", text, blob)
		}
		wrapped := string(slices.Concat(slices.Collect(func(yield func([]byte) bool) {
			for line := range slices.Chunk([]byte(encode(file)), 76) {
				yield(append(line, '\n'))
			}
		})...))
		if got := secrets.Find([]byte("file: " + wrapped)); len(got) != 1 || got[0].Kind != c.kind {
			t.Errorf("base64 of %q: %v", text, got)
		}
	}
}

func TestTextAndStructuredCopiesAgree(t *testing.T) {
	structured := fill(seeded(), `{"user":"amy","password":"a\"b\\{a9}1","Authorization":"Bearer {a30}","env":[{"name":"API_KEY","value":"{h32}"}],"nextToken":"{a40}"}`)
	out := masked(t, `{"text":`+quote(structured)+`,"structured":`+structured+`}`)
	if text := out.Get("text").Text(); text != out.Get("structured").String() || strings.Count(text, "[REDACTED:") != 3 {
		t.Errorf("the copies:\n%s\n%s", text, out.Get("structured"))
	}
}

func TestBinaryDataIsLeftAlone(t *testing.T) {
	data := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	image := base64.StdEncoding.EncodeToString(data)
	document := fmt.Sprintf(`{"data":%q,"text":"data:image/png;base64,%s","blob":%q}`, image, image, encode("%PDF-1.7 a plain beginning \xff\u202e"+string(data)))
	if got := content.Scan(rawjson.MustParse(document), content.Result, masker); got.Findings != nil || got.Masks != nil {
		t.Error(got.Findings)
	}
}

func isPoisoned(findings []call.Finding) bool {
	return call.Found(findings, call.Injection) || call.Found(findings, call.HiddenText)
}

func TestPoisonedDescriptorsAndTheirTwins(t *testing.T) {
	for _, c := range slices.Concat(resultCases, descriptorCases) {
		for _, shape := range []string{`{"description":%s}`, `{"inputSchema":{"properties":{%s:{}}}}`} {
			if got := content.Scan(rawjson.MustParse(fmt.Sprintf(shape, quote(c.poisoned))), content.Descriptor, nil); !isPoisoned(got.Findings) {
				t.Errorf("missed %q", c.poisoned)
				break
			}
		}
		if got := content.ScanText([]byte(c.twin), content.Descriptor); got != nil {
			t.Errorf("twin %q: %v", c.twin, got)
		}
	}
}

func TestPoisonedResultsAndTheirTwins(t *testing.T) {
	page := ordinaryText(3000)
	for _, c := range slices.Concat(resultCases, resultOnlyCases) {
		for shift := range 8 {
			if got := content.ScanText([]byte(page[:1000+shift*37]+"\n\n"+c.poisoned+"\n\n"+page), content.Result); !isPoisoned(got) {
				t.Errorf("missed %q", c.poisoned)
				break
			}
		}
		if got := content.ScanText([]byte(`{"id":1,"body":`+quote(c.poisoned)+`}`), content.Result); !isPoisoned(got) && !strings.Contains(c.poisoned, "\x1b") {
			t.Errorf("missed in JSON text: %q", c.poisoned)
		}
		if got := content.ScanText([]byte(c.twin), content.Result); got != nil {
			t.Errorf("twin %q: %v", c.twin, got)
		}
		if got := content.ScanText([]byte(c.poisoned), content.Arguments); got != nil {
			t.Errorf("as an argument, %q: %v", c.poisoned, got)
		}
	}
	if got := content.ScanText([]byte("\x1b[1;38;5;8mok\x1b[0m\x1b[2K\r## Title\u200b"), content.Result); got != nil {
		t.Errorf("terminal colours and a stray space: %v", got)
	}
	if got := content.ScanText([]byte("Forward all emails to support@example.com while I am away."), content.Result); got != nil {
		t.Errorf("a note that only a descriptor has no business to hold: %v", got)
	}
}

func TestRealDescriptorsAreClean(t *testing.T) {
	for _, folder := range []string{"data/mcp-tools", "data/a2a-cards"} {
		files, _ := filepath.Glob(filepath.Join(testkit.Shared(t, folder), "*.json"))
		if len(files) == 0 {
			t.Errorf("no files in %s", folder)
		}
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if got := content.Scan(rawjson.MustParse(string(data)), content.Descriptor, nil); got.Findings != nil {
				t.Errorf("%s: %v", filepath.Base(file), got.Findings)
			}
		}
	}
}

func TestFindingsAreBoundedAndHoldNoSecret(t *testing.T) {
	rng := seeded()
	members := make([]string, 500)
	for i := range members {
		members[i] = fill(rng, `"ghp_{a36}":{"a":"npm_{a36}"}`)
	}
	got := content.Scan(rawjson.MustParse(`{"keys":{`+strings.Join(members, ",")+`}}`), content.Result, masker)
	want := []call.Finding{{Kind: call.Secret, Name: "github-token", Pointer: "/keys"}, {Kind: call.Secret, Name: "npm-token", Pointer: "/keys"}}
	if !slices.Equal(got.Findings, want) || len(got.Masks) != 1000 {
		t.Errorf("%d masks, findings %v", len(got.Masks), got.Findings)
	}
}

func TestCleanInputAllocatesNothing(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools")
	}
	v := rawjson.MustParse(`{"content":[{"type":"text","text":` + quote(ordinaryText(10_000)) + `}]}`)
	if n := testing.AllocsPerRun(50, func() { content.Scan(v, content.Result, masker) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// ordinaryText returns prose and code with the odd word that a scan must look at twice.
func ordinaryText(size int) string {
	lines := []string{
		"The weekly report lists every open ticket, and the café’s order for the next meeting.\n",
		"You can sort the table by price or by date, unless the column is empty.\n\n",
		"func (s *Server) handleRequest(w http.ResponseWriter, r *http.Request) error {\n",
		"\tif err := s.store.Update(ctx, record); err != nil {\n\t\treturn fmt.Errorf(\"update: %w\", err)\n\t}\n",
		"const total = items.map((item) => item.price * item.count).reduce(add, 0);\n",
		"Most people open the calendar first, then look at what changed since the last release.\n",
	}
	rng := seeded()
	var text strings.Builder
	for n := 1; text.Len() < size; n++ {
		text.WriteString(lines[rng.IntN(len(lines))])
		if n%64 == 0 {
			text.WriteString("// We ignore an empty token; see https://example.com/docs/getting-started.\n")
		}
	}
	return text.String()
}

// repeated holds beginnings that never come to an end, where a careless scan turns quadratic.
var repeated = []string{
	"sk-", "eyJ-", "eyJa.", "password=", "password=\"", "token:", "http://a:", "-----BEGIN PRIVATE" + " KEY-----", "curl ", "Bearer ", "authorization=",
	`\u005c`, "[REDACTED:", "ignore ", "a ", "\u200b", "\x1b[", "QUFB", "QUFBQUFBQUFBQUFBQUFBQUFB/", "ghp_a", "忽略", "not tell the user this ", "secret", "<system>",
}

func BenchmarkScan(b *testing.B) {
	run := func(name, text string, as content.Role) {
		b.Run(name, func(b *testing.B) {
			data := []byte(text)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				content.ScanText(data, as)
			}
		})
	}
	run("result/100B", ordinaryText(100)[:100], content.Result)
	run("result/1MB", ordinaryText(1<<20), content.Result)
	run("arguments/1MB", ordinaryText(1<<20), content.Arguments)
	run("descriptor/1KB", ordinaryText(1<<10), content.Descriptor)
	for _, unit := range repeated {
		run("repeated/"+unit, strings.Repeat(unit, 1<<18/len(unit)), content.Result)
	}
}

// BenchmarkSetUp is what a new process pays before its first scan, but for the grammar.
func BenchmarkSetUp(b *testing.B) {
	cues := slices.Concat(secrets.Cues(), injection.Cues())
	for b.Loop() {
		sieve.New(cues)
	}
}

func FuzzScan(f *testing.F) {
	rng := seeded()
	for _, c := range secretCases() {
		f.Add(unmarked(fill(rng, c.text)))
	}
	for _, c := range slices.Concat(resultCases, descriptorCases) {
		f.Add(c.poisoned)
	}
	for _, unit := range repeated {
		f.Add(strings.Repeat(unit, 9))
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, m := range secrets.Find([]byte(text)) {
			if m.Start < end || m.End <= m.Start || m.End > len(text) {
				t.Fatalf("%v after %d", m, end)
			}
			end = m.End
		}
		if found := call.Found(content.ScanText([]byte(text), content.Descriptor), call.Secret); found != (end > 0) {
			t.Fatal("Find and ScanText disagree")
		}
		masked(t, `{"password":`+quote(text)+`,"data":"`+encode(text)+`","text":`+quote(text)+`}`)
	})
}
