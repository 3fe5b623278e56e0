package acs

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/rawjson"
)

func (s *step) refuse(e *acs.Error) []byte { return s.reply("error", e) }

// reply signs under the key that the request names, even to say that its own signature is wrong.
func (s *step) reply(member string, body any) []byte {
	id, _ := s.id.MarshalJSON()
	encoded, err := json.Marshal(body, jsontext.AllowInvalidUTF8(true))
	answer := append(append(make([]byte, 0, len(encoded)+len(id)+40), `{"jsonrpc":"2.0","id":`...), id...)
	answer = append(rawjson.AppendQuote(append(answer, ','), member), ':')
	answer = append(append(answer, encoded...), '}')
	if err == nil && s.signer != nil {
		answer, err = s.signer.Sign(answer)
	}
	if err == nil {
		return answer
	}
	refused, ok := body.(*acs.Error) // such as that the id itself cannot be signed
	if !ok {
		refused = refusal(acs.CodeInternal, "internal_error", "the Guardian could not sign its answer")
	}
	return (&step{id: s.id}).refuse(refused) // unsigned, which blocks under every posture
}

// plainAllow writes the answer that nearly every step gets straight in its canonical form, which
// spares encoding, parsing and sorting it. It returns nil for any other.
func (s *step) plainAllow(d *acs.Decision) []byte {
	id := s.id.Raw()
	canonicalID := s.id.Kind() == rawjson.String && bytes.IndexByte(id, '\\') < 0 || len(bytes.Trim(id, "0123456789")) == 0
	says := len(d.Reasoning)+len(d.ReasonCodes)+len(d.PolicyReferences)+len(d.CitedProvenance)+len(d.Metadata.ModelID) > 0 || d.PolicyData.Exists()
	if d.Disposition != acs.Allow || says || d.ChainHash == "" || !canonicalID {
		return nil
	}
	answer := append(append(make([]byte, 0, 512), `{"id":`...), id...)
	answer = rawjson.AppendQuote(append(answer, `,"jsonrpc":"2.0","result":{"acs_version":`...), d.Version)
	answer = append(append(answer, `,"chain_hash":"`...), d.ChainHash...)
	answer = strconv.AppendInt(append(answer, `","decision":"allow","metadata":{"evaluation_duration_ms":`...), d.Metadata.Milliseconds, 10)
	answer = rawjson.AppendQuote(append(answer, `,"evaluator":`...), d.Metadata.Evaluator)
	answer = rawjson.AppendQuote(append(answer, `,"evaluator_version":`...), d.Metadata.Version)
	answer = append(append(append(answer, `},"request_id":"`...), d.RequestID...), `","type":"final"}}`...)
	signature, err := s.signer.Signature(answer)
	if err != nil {
		return nil
	}
	return append(append(append(answer[:len(answer)-2], `,"signature":`...), signature...), "}}"...)
}
