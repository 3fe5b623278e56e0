package testkit

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolgate/toolgate/rawjson"
)

// Where the standard's schemas, and those of toolgate's extensions to it, say that they are.
const (
	ACSSchemas          = "https://genai-security-project.github.io/agent-control-standard/schema/v0.1.0/"
	ACSExtensionSchemas = "https://github.com/toolgate/toolgate/docs/acs-extensions/"
)

var acsSchemas struct {
	sync.Mutex
	compiler *jsonschema.Compiler
}

// CheckACS validates a document against the schema with this id.
func CheckACS(t testing.TB, id string, document []byte) error {
	t.Helper()
	folders := []string{Shared(t, "data/acs/v0.1.0"), filepath.Join(Root(), "docs", "acs-extensions")}
	acsSchemas.Lock()
	defer acsSchemas.Unlock()
	if acsSchemas.compiler == nil {
		acsSchemas.compiler = jsonschema.NewCompiler()
		acsSchemas.compiler.AssertFormat()
		for _, folder := range folders {
			if err := filepath.WalkDir(folder, addSchema); err != nil {
				t.Fatal(err)
			}
		}
	}
	schema, err := acsSchemas.compiler.Compile(id)
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

func addSchema(path string, _ fs.DirEntry, err error) error {
	if err != nil || !strings.HasSuffix(path, ".json") {
		return err
	}
	text, err := os.ReadFile(path)
	document, parseErr := rawjson.Parse(text)
	schema, decodeErr := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err = errors.Join(err, parseErr, decodeErr); err != nil {
		return err
	}
	return acsSchemas.compiler.AddResource(document.Get("$id").Text(), schema)
}

// ReadShared parses a JSON file of the sample folder.
func ReadShared(t testing.TB, path string) rawjson.Value {
	t.Helper()
	text, err := os.ReadFile(Shared(t, path))
	document, parseErr := rawjson.Parse(text)
	if err = errors.Join(err, parseErr); err != nil {
		t.Fatal(err)
	}
	return document
}
