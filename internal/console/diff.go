package console

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// A diffRow is one line of the pinned text beside one of the offered text. Either may be missing.
type diffRow struct {
	Old, New *diffLine
	Same     bool
}

// A diffLine has the words that differ in its middle.
type diffLine struct{ Before, Changed, After string }

// sideBySide lays out two whole texts.
func sideBySide(old, offered string) (rows []diffRow, err error) {
	if old == offered {
		for line := range strings.Lines(old) {
			rows = append(rows, sameRow(line))
		}
		return rows, nil
	}
	diff, err := udiff.ToUnifiedDiff("", "", old, udiff.Lines(old, offered), strings.Count(old, "\n")+1)
	var removed, added []string
	flush := func() {
		for i := range max(len(removed), len(added)) {
			rows = append(rows, changedRow(removed[min(i, len(removed)):], added[min(i, len(added)):]))
		}
		removed, added = nil, nil
	}
	for _, hunk := range diff.Hunks {
		for _, line := range hunk.Lines {
			switch text := strings.TrimSuffix(line.Content, "\n"); line.Kind {
			case udiff.Delete:
				removed = append(removed, text)
			case udiff.Insert:
				added = append(added, text)
			default:
				flush()
				rows = append(rows, sameRow(text))
			}
		}
		flush()
	}
	return rows, err
}

func sameRow(text string) diffRow {
	line := &diffLine{Before: strings.TrimSuffix(text, "\n")}
	return diffRow{line, line, true}
}

// changedRow pairs the first of the removed lines with the first of the added ones.
func changedRow(removed, added []string) diffRow {
	if len(removed) == 0 {
		return diffRow{New: &diffLine{Before: added[0]}}
	} else if len(added) == 0 {
		return diffRow{Old: &diffLine{Before: removed[0]}}
	}
	old, offered := words(removed[0]), words(added[0])
	head, tail, shorter := 0, 0, min(len(old), len(offered))
	for head < shorter && old[head] == offered[head] {
		head++
	}
	for head+tail < shorter && old[len(old)-1-tail] == offered[len(offered)-1-tail] {
		tail++
	}
	split := func(words []string) *diffLine {
		end := len(words) - tail
		return &diffLine{strings.Join(words[:head], ""), strings.Join(words[head:end], ""), strings.Join(words[end:], "")}
	}
	return diffRow{Old: split(old), New: split(offered)}
}

// words cuts a line so that spaces and punctuation stand alone.
func words(line string) (all []string) {
	for line != "" {
		end := strings.IndexAny(line, ` ".,:`)
		if end < 0 {
			return append(all, line)
		}
		all, line = append(all, line[:max(end, 1)]), line[max(end, 1):]
	}
	return all
}
