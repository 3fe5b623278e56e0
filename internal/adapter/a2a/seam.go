package a2a

import (
	"encoding/base64"
	"slices"
	"unicode/utf8"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/content"
	"github.com/toolgate/toolgate/internal/inspect/secrets"
	"github.com/toolgate/toolgate/rawjson"
)

// A client joins the parts of a text, and the chunks of a stream. What lies across such a seam is
// in none of the strings that the pipeline scans, so this file looks at the joined text.

// A joined is the text of several parts, behind whatever came in earlier events.
type joined struct {
	text   []byte
	before int
	pieces []piece
}

// A piece is one part's share of a joined text.
type piece struct {
	value      rawjson.Value
	start, end int
	encoded    bool
}

func (j *joined) add(parts rawjson.Value) {
	var scratch []byte
	for v := range parts.Elements() {
		p, start := readPart(v), len(j.text)
		if p.text.Kind() == rawjson.String {
			j.text = append(j.text, p.text.TextBytes(&scratch)...)
			j.pieces = append(j.pieces, piece{p.text, start, len(j.text), false})
		} else if decoded, err := decodeBytes(p.raw.Text()); err == nil && len(decoded) > 0 && utf8.Valid(decoded) {
			j.text = append(j.text, decoded...)
			j.pieces = append(j.pieces, piece{p.raw, start, len(j.text), true})
		}
	}
}

// isOneText spares the commonest message a copy.
func isOneText(parts rawjson.Value) bool {
	return parts.Len() == 1 && parts.Index(0).Get("text").Exists()
}

func (j *joined) hasSeam() bool {
	return len(j.pieces) > 1 || len(j.pieces) == 1 && (j.before > 0 || j.pieces[0].encoded)
}

func (p *piece) replace(text []byte) rawjson.Edit {
	if p.encoded {
		text = base64.StdEncoding.AppendEncode(nil, text)
	}
	return rawjson.Replace(p.value, quote(text))
}

// splitSecrets returns the secrets that end in the new text, and that no part shows by itself.
func (j *joined) splitSecrets() []secrets.Match {
	shows := map[int]bool{}
	return slices.DeleteFunc(secrets.Find(j.text), func(m secrets.Match) bool {
		at, _ := slices.BinarySearchFunc(j.pieces, m.End, func(p piece, end int) int { return p.end - end })
		if m.End <= j.before || m.Start < j.pieces[at].start {
			return m.End <= j.before
		}
		if _, known := shows[at]; !known {
			shows[at] = len(content.Scan(j.pieces[at].value, content.Arguments, nil).Findings) > 0
		}
		return shows[at]
	})
}

// joinSplit returns the edits that put a message's text in its first part, if only so a secret
// or an order can be seen.
func joinSplit(parts rawjson.Value) (edits []rawjson.Edit) {
	if isOneText(parts) {
		return nil
	}
	var j joined
	if j.add(parts); !j.hasSeam() {
		return nil
	}
	instructs := call.Found(content.ScanText(j.text, content.Result), call.Injection)
	if len(j.splitSecrets()) == 0 && (!instructs || call.Found(content.Scan(parts, content.Result, nil).Findings, call.Injection)) {
		return nil
	}
	for _, p := range j.pieces {
		edits = append(edits, rawjson.Replace(p.value, []byte(`""`)))
	}
	edits[0] = rawjson.Replace(j.pieces[0].value, quote(j.text))
	return edits
}

// mask hides each secret in the first piece that has some of it, and takes the rest out of the others.
func (j *joined) mask(matches []secrets.Match, masker *secrets.Masker) (edits []rawjson.Edit) {
	for _, p := range j.pieces {
		for len(matches) > 0 && matches[0].End <= p.start {
			matches = matches[1:]
		}
		text, at := []byte(nil), p.start
		for _, m := range matches {
			if m.Start >= p.end {
				break
			}
			if m.Start >= p.start {
				text = append(append(text, j.text[at:m.Start]...), masker.Mask(j.text, m)...)
			}
			at = min(m.End, p.end)
		}
		if at > p.start {
			edits = append(edits, p.replace(append(text, j.text[at:p.end]...)))
		}
	}
	return edits
}

// A tail is the end of a text that is being streamed.
type tail struct {
	text []byte
	// warned says that the instructions in it have been reported.
	warned bool
}

const (
	tailLength = 1024
	// maxTails bounds how many of a stream's artifacts are followed at once.
	maxTails = 4096
)

func (t *tail) keepEnd(text []byte) {
	start := max(0, len(text)-tailLength)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	if t.text = text[start:]; len(text) > 4*tailLength {
		t.text = slices.Clone(t.text)
	}
}

// mendSeams judges the joined texts of a result. It returns the edits that mask secrets across
// seams, and the stamp of a text in which it has found something.
func (x *exchange) mendSeams(subjects []rawjson.Value, streamed bool) (edits []rawjson.Edit, stamp []byte, err error) {
	mend := func(name string, holders ...rawjson.Value) {
		if !streamed && len(holders) == 1 && isOneText(partsOf(holders[0])) {
			return
		}
		t := x.tails[name]
		if t == nil {
			t = &tail{}
		}
		j := joined{text: t.text, before: len(t.text)}
		for _, holder := range holders {
			j.add(partsOf(holder))
		}
		if err == nil && j.hasSeam() {
			var more []rawjson.Edit
			more, err = x.judgeSeams(&j, t, &stamp)
			edits = append(edits, more...)
		}
		if !streamed || len(j.text) == 0 {
			delete(x.tails, name)
			return
		}
		if t.keepEnd(j.text); len(x.tails) >= maxTails {
			clear(x.tails)
		}
		x.holdsBack, x.tails[name] = endsInToken(t.text), t
	}
	for _, subject := range subjects {
		if messages := messagesOf(subject); messages != nil {
			mend("status", slices.DeleteFunc(messages, isFromUser)...)
		}
		for _, artifact := range artifactsOf(subject) {
			mend("artifact "+field(artifact, "artifactId").Text(), artifact)
		}
		if partsOf(subject).Exists() {
			mend("message", subject)
		}
		x.holdsBack = x.holdsBack && !subject.Get("lastChunk").IsTrue()
	}
	return edits, stamp, err
}

func isFromUser(message rawjson.Value) bool {
	return message.Get("role").Is("user") || message.Get("role").Is("ROLE_USER")
}

func (x *exchange) judgeSeams(j *joined, t *tail, stamp *[]byte) ([]rawjson.Edit, error) {
	findings := content.ScanText(j.text, content.Result)
	var split []secrets.Match
	if call.Found(findings, call.Secret) {
		split = j.splitSecrets()
	}
	instructs := call.Found(findings, call.Injection)
	news := instructs && !t.warned
	if t.warned = instructs; len(split) == 0 && !news {
		return nil, nil
	}
	whole, err := rawjson.Parse(append(append([]byte(`{"parts":[{"text":`), quote(j.text)...), "}]}"...))
	if err != nil {
		return nil, faultAnswer.because("the answer cannot be inspected: %v", err)
	}
	r := x.Pipeline.Review(background(), &x.handoff.call, x.decision, call.Result{Status: call.Succeeded, Content: whole, Partial: true})
	*stamp = r.Stamp
	// What a chunk has carried away can no longer be masked. A value known only by its name loses its rest.
	begunEarlier := func(m secrets.Match) bool { return m.Start < j.before && m.Kind != secrets.Assigned }
	switch {
	case !r.Verdict.Runs():
		return nil, refusal(&r.Judgement, nil)
	case len(r.Edits) == 0:
		return nil, nil
	case slices.ContainsFunc(split, begunEarlier):
		r.Verdict, r.Reason, r.Advice = call.Deny, "The stream is stopped, since it holds a secret that is split over several chunks.", "Get the task: there the secret is masked."
		return nil, refusal(&r.Judgement, nil)
	}
	return j.mask(split, x.Pipeline.Masker), nil
}

// endsInToken reports whether a text ends in a long run of letters and digits, as half a secret does.
func endsInToken(text []byte) bool {
	const long = 12
	run, digits := 0, 0
	for _, c := range slices.Backward(text) {
		if c >= '0' && c <= '9' {
			digits++
		} else if (c|0x20 < 'a' || c|0x20 > 'z') && c != '_' && c != '-' && c != '+' && c != '/' {
			break
		}
		if run++; run >= long && digits > 0 && digits < run {
			return true
		}
	}
	return false
}
