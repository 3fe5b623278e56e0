package ainir

import (
	"embed"
	"fmt"
	"io/fs"
	"path"

	"github.com/toolgate/toolgate/rawjson"
)

// BuiltIn is the id of the built-in profile, whose three tools read, write and delete a file in
// a workspace.
const BuiltIn = "toolgate.workspace.v1"

//go:embed builtin
var builtInFiles embed.FS

// isBuiltIn also knows the id of AiNIR's own built-in profile, which is about the same tools.
func isBuiltIn(source string) bool {
	return source == BuiltIn || source == "ainir.mcp.reference.workspace.v1"
}

func builtInFolder() folder {
	return folder{BuiltIn, func(name string) (fs.File, error) { return builtInFiles.Open(path.Join("builtin", name)) }}
}

// referenceDigests pins the descriptors that AiNIR publishes for the built-in tools. The built-in
// profile accepts them as it does its own.
func referenceDigests(tool string) Digests {
	const onePath = "sha256:6f3f9a3461eddc453d8ecee2470d0cf609b73b00430fc0c9bcddec21bcfd3447"
	switch tool {
	case "workspace.read_text":
		return Digests{
			"sha256:5326decceb70ba56f0a1c3df3ac9ff1913028ad91a353e1c4fd993bc98613bb1", onePath,
			"sha256:89bea4866e3834b02c7bbc87ebcdecdc1a52e0aab3e737e7b5954d7451a4c1bb",
		}
	case "workspace.write_text":
		return Digests{
			"sha256:b2bb49d06adf7bfb1a60b8167324ae8fd13dcbf5d314075949563025efed6e79",
			"sha256:080e39381ffe0ad9ca2f19c3642e40b30235500a35b7393eb0c01eb504fbb8b6",
			"sha256:84792f2e798f727c8acec4e2198bab8c220a2c044d2fd9751d2aea12239aac57",
		}
	case "workspace.delete_file":
		return Digests{
			"sha256:44320c0cc670ca311ce316b9db769b4968a78c4c4dfbbf12d42fae5d11b03fed", onePath,
			"sha256:a5cb1075f767ad871c3577fffc95c3843fe17116970c0439bdda0c6c4c2944e0",
		}
	}
	return Digests{}
}

// sharesAny tells which of the two descriptors a changed one should be compared with.
func (d Digests) sharesAny(other Digests) bool {
	return d.DescriptorSHA256 == other.DescriptorSHA256 || d.InputSchemaSHA256 == other.InputSchemaSHA256 ||
		d.OutputSchemaSHA256 == other.OutputSchemaSHA256
}

// scenario builds a built-in scenario's four inputs, as the members of one object.
func (p *Profile) scenario(scenarios File, name string) (inputs rawjson.Value, err error) {
	s := scenarios.Get(name)
	if !s.Exists() {
		return inputs, fmt.Errorf("there is no scenario %q", name)
	}
	if like := s.Get("like"); like.Exists() {
		if inputs, err = p.scenario(scenarios, like.Text()); err != nil {
			return inputs, err
		}
	} else {
		inputs = s.Get("inputs")
	}
	if tool, ok := p.tool(s.Get("descriptor").Text()); ok {
		inputs, err = inputs.Edited(rawjson.Set(inputs, "descriptor", tool.Descriptor.Raw()))
	}
	var edits []rawjson.Edit
	for pointer, value := range s.Get("set").Members() {
		parent, member := path.Split(pointer.Text())
		edits = append(edits, rawjson.Set(inputs.At(path.Clean(parent)), member, value.Raw()))
	}
	if err != nil {
		return inputs, err
	}
	return inputs.Edited(edits...)
}
