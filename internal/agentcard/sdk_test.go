package agentcard_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/toolgate/toolgate/internal/agentcard"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/internal/testkit"
	"github.com/toolgate/toolgate/rawjson"
)

func TestThePayloadOfTheJavaScriptSDKVerifiesForEveryRealCard(t *testing.T) {
	const script = `import {canonicalizeAgentCard} from "@a2a-js/sdk"; import fs from "node:fs";
		for (const file of process.argv.slice(1)) console.log(canonicalizeAgentCard(JSON.parse(fs.readFileSync(file))))`
	if _, err := os.Stat(filepath.Join(testkit.Peers(), "node_modules/@a2a-js/sdk")); err != nil {
		testkit.Missing(t, "the JavaScript A2A SDK")
	}
	files := must(filepath.Glob(testkit.Shared(t, "data/a2a-cards") + "/*.json"))
	node := exec.CommandContext(t.Context(), testkit.Program(t, "node"), append([]string{"--input-type=module", "-e", script}, files...)...)
	node.Dir, node.Stderr = testkit.Peers(), os.Stderr
	payloads := strings.Split(string(must(node.Output())), "\n")

	public, private, _ := ed25519.GenerateKey(nil)
	signer := must(signature.ParseSigner(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))), nil))
	for i, file := range files {
		payload, card := rawjson.MustParse(payloads[i]), rawjson.MustParse(string(must(os.ReadFile(file))))
		signatures := must(payload.Edited(must(agentcard.Sign(payload, signer)))).Get("signatures")
		signed := card.Apply(nil, rawjson.Set(card, "signatures", signatures.Raw()))
		if c := read(string(signed), []signature.Key{{Public: public}}); c.Signature.State != signature.Verified {
			t.Errorf("%s is %s over %.600s", filepath.Base(file), c.Signature.State, payload)
		}
	}
}
