package pic

import (
	"github.com/toolgate/toolgate/internal/agentcard"
	"github.com/toolgate/toolgate/internal/signature"
	"github.com/toolgate/toolgate/rawjson"
)

// SignDescriptors returns a file with a signature on each of its descriptors, in either form.
func SignDescriptors(f File, signer *signature.Signer) ([]byte, error) {
	tools, standard, err := descriptorsIn(f)
	if err != nil {
		return nil, err
	}
	edits := make([]rawjson.Edit, len(tools))
	for i, tool := range tools {
		if standard {
			edits[i], err = signer.SignDescriptor(tool)
		} else {
			edits[i], err = signer.SignMember(tool, "signature")
		}
		if err != nil {
			return nil, err
		}
	}
	return f.Apply(nil, edits...), nil
}

// SignCard returns an agent card, in either form, with a signature.
func SignCard(f File, signer *signature.Signer) ([]byte, error) {
	edit, err := signer.SignMember(f.Value, "signature")
	if isStandardCard(f.Value) {
		edit, err = agentcard.Sign(f.Value, signer)
	}
	if err != nil {
		return nil, err
	}
	return f.Apply(nil, edit), nil
}
