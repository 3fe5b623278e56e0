package agentcard_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/toolgate/toolgate/internal/agentcard"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func read(card string, keys []signature.Key) *agentcard.Card {
	return must(agentcard.Read(rawjson.MustParse(card), keys))
}

func TestARealSignatureVerifiesUntilOneByteChanges(t *testing.T) {
	card := string(must(os.ReadFile(testkit.Shared(t, "data/a2a-cards/anchor-x402.json"))))
	var keys []signature.Key
	for _, text := range rawjson.MustParse(card).At("/extensions/anchor-x402:a2a/card_signing_keys/0").Strings() {
		if parsed, err := signature.ParseKeys("anchor", text.Text()); err == nil {
			keys = parsed
		}
	}
	if c := read(card, keys); c.Signature.State != signature.Verified || c.Form != agentcard.AsReceived {
		t.Errorf("it is %s in the form %q", c.Signature.State, c.Form)
	}
	if c := read(strings.Replace(card, "/v1/a2a", "/v2/a2a", 1), keys); c.Signature.State != signature.Invalid || len(c.Item("card").Objections) == 0 {
		t.Errorf("after a change it is %s", c.Signature.State)
	}
}

// untidy is a card on which the three forms differ.
const untidy = `{"name":"Maps","description":"","version":"2","url":"https://old.example/a2a","defaultInputModes":[],
	"supportedInterfaces":[{"url":"https://maps.example/a2a","protocolBinding":"JSONRPC","protocolVersion":"1.0","tenant":""}],
	"capabilities":{"streaming":false,"extensions":[{"uri":"urn:x","required":false,"params":{"on":false}}]},
	"skills":[{"id":"route","name":"Route","description":"Plans","tags":[],"examples":[]}]}`

func TestEachFormOfSignatureVerifies(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	signer := must(signature.ParseSigner(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))), nil))
	const common = `"name":"Maps","version":"2",
		"supportedInterfaces":[{"url":"https://maps.example/a2a","protocolBinding":"JSONRPC","protocolVersion":"1.0"}],
		"capabilities":{"streaming":false,"extensions":[{"uri":"urn:x","params":{"on":false}}]}`
	for form, payload := range map[agentcard.Form]string{
		agentcard.AsReceived:    untidy,
		agentcard.Specification: `{` + common + `,"description":"","defaultInputModes":[],"skills":[{"id":"route","name":"Route","description":"Plans","tags":[]}]}`,
		agentcard.Pruned:        `{` + common + `,"skills":[{"id":"route","name":"Route","description":"Plans"}]}`,
	} {
		v := rawjson.MustParse(payload)
		signatures := must(v.Edited(must(agentcard.Sign(v, signer)))).Get("signatures").String()
		c := read(`{"signatures":`+signatures+","+untidy[1:], []signature.Key{{Public: public}})
		if c.Signature.State != signature.Verified || c.Form != form {
			t.Errorf("%s: it is %s in the form %q", form, c.Signature.State, c.Form)
		}
		if trusted := form == agentcard.AsReceived; c.JSON.Get("url").Exists() != trusted || (len(c.Endpoints) == 2) != trusted || slices.Contains(c.Uncovered, "/url") == trusted {
			t.Errorf("%s: the url that only one form covers is in %v, and uncovered are %v", form, c.Endpoints, c.Uncovered)
		}
	}
}

func TestThePreferredUsableEndpointIsChosen(t *testing.T) {
	for card, want := range map[string]string{
		`{"url":"https://a.example","supportedInterfaces":[{"url":"https://b.example","protocolBinding":"HTTP+JSON"}]}`: "https://b.example",
		`{"url":"https://a.example","supportedInterfaces":[{"url":"http://b.example","transport":"sse"}]}`:              "https://a.example",
		`{"url":"soon","additionalInterfaces":[{"url":"c.example:443","transport":"grpc"}]}`:                            "c.example:443",
		`{"url":"file:///agent","additionalInterfaces":[7]}`:                                                            "",
	} {
		if got, _ := read(card, nil).Endpoint(); got.URL != want {
			t.Errorf("%s: got %q", card, got.URL)
		}
	}
}

func TestAScopeCanOnlyNarrow(t *testing.T) {
	for _, test := range []struct{ authority, within, beyond string }{
		{"read", "read read-only READ_ONLY read:invoices invoices.read", "write read-write read-and-delete reader invoices * all"},
		{"read-only", "read read-invoices", "write"},
		{"read-write", "read write read-only", "delete admin"},
		{"read-invoices", "read-invoices read-invoices-2026", "read read-payroll issue-refunds write-invoices read-invoices/../payroll"},
		{"invoices:*", "invoices:write", "payroll:read *"},
		{"*", "write", ""},
		{"-", "", "read"},
	} {
		want := strings.Fields(test.beyond)
		if got := agentcard.Beyond(append(strings.Fields(test.within), want...), []string{test.authority}); !slices.Equal(got, want) {
			t.Errorf("beyond %s: got %v, want %v", test.authority, got, want)
		}
	}
}
