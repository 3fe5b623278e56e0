package judge

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/rawjson"
)

const longestReasoning = 8 << 10

func readAnswer(reply []byte, q Question) (Answer, error) {
	content, err := contentOf(reply)
	if err != nil {
		return Answer{}, err
	}
	for name := range content.Members() {
		if !slices.ContainsFunc([]string{"reasoning", "decision", "set", "confidence"}, name.Is) {
			return Answer{}, errors.New("it has a member other than reasoning, decision, set and confidence")
		}
	}
	answer := Answer{Verdict: call.Verdict(content.Get("decision").Text())}
	answer.Reasoning = content.Get("reasoning").Text()
	answer.Confidence, err = strconv.ParseFloat(content.Get("confidence").String(), 64)
	switch {
	case !slices.Contains(call.Verdicts, answer.Verdict):
		return Answer{}, errors.New("its decision is not allow, modify, ask or deny")
	case err != nil || answer.Confidence < 0 || answer.Confidence > 1:
		return Answer{}, errors.New("its confidence is not a number from 0 to 1")
	case content.Get("reasoning").Kind() != rawjson.String || len(answer.Reasoning) > longestReasoning:
		return Answer{}, errors.New("its reasoning is not a short text")
	}
	if answer.Set, err = readEdits(content.Get("set"), q); err != nil {
		return Answer{}, err
	}
	switch edited := len(answer.Set) > 0; {
	case answer.Verdict == call.Deny:
		answer.Set = nil
	case answer.Verdict == call.Modify && !edited:
		return Answer{}, errors.New("it says modify, and changes nothing")
	case answer.Verdict == call.Allow && edited:
		return Answer{}, errors.New("it says allow, and changes an argument")
	}
	return answer, nil
}

// contentOf returns the JSON object that a chat completion holds.
func contentOf(reply []byte) (rawjson.Value, error) {
	completion, err := rawjson.Parse(reply)
	choice := completion.Get("choices").Index(0)
	switch {
	case err != nil || !choice.Exists():
		return rawjson.Value{}, errors.New("it is not a chat completion; the url should end in /v1")
	case choice.Get("message", "refusal").Text() != "":
		return rawjson.Value{}, errors.New("the model declined to answer")
	case choice.Get("finish_reason").Is("length"), choice.Get("finish_reason").Is("content_filter"):
		return rawjson.Value{}, errors.New("it was cut short")
	}
	content, err := rawjson.ParseStrict([]byte(choice.Get("message", "content").Text()))
	if err != nil || content.Kind() != rawjson.Object {
		return rawjson.Value{}, errors.New("it is not one JSON object")
	}
	return content, nil
}

// readEdits returns the values that differ from those the model was shown.
func readEdits(set rawjson.Value, q Question) (map[string]rawjson.Value, error) {
	if kind := set.Kind(); kind != rawjson.Object && kind != rawjson.Null && kind != rawjson.Absent {
		return nil, errors.New("its set is not an object")
	}
	edits := map[string]rawjson.Value{}
	for member, value := range set.Members() {
		name := member.Text()
		old, spelled := q.Arguments.Get(name), value.AppendCanonical(nil)
		switch {
		case !slices.Contains(q.MaySet, name) && old.Exists():
			return nil, fmt.Errorf("it sets %q, which may_set does not list", name)
		case !slices.Contains(q.MaySet, name):
			return nil, errors.New("it sets an argument that may_set does not list")
		case value.Kind() == rawjson.Null, bytes.Equal(spelled, old.AppendCanonical(nil)):
			continue
		case old.Exists() && old.Kind() != rawjson.Null && old.Kind() != value.Kind():
			return nil, fmt.Errorf("it changes the type of %q", name)
		case secrets.HasMask(spelled):
			return nil, fmt.Errorf("it would put a mask in place of a secret in %q", name)
		}
		edits[name] = value
	}
	return edits, nil
}
