package injection

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A meaning is what the grammar knows of a word. The zero meaning is an unknown word.
type meaning struct {
	classes class
	id      uint16
}

// A step is one place in a pattern.
type step struct {
	classes class
	words   []uint16
	// wordBits has bit id%64 of each word.
	wordBits uint64
	gap      int
	needs    position
	absent   bool
}

type pattern []step

// A compound is two neighbouring words, the second of which then means more.
type compound struct{ first, second, means class }

type compiledRule struct {
	name   string
	first  pattern
	nearby []pattern
	unless pattern
}

type grammar struct {
	lexicon                    map[string]meaning
	classes                    map[string]class
	everywhere, inDescriptors  []compiledRule
	wordings                   [ideaCount][]compiledRule
	not, lead, citing, obliges class
	compounds                  []compound
	do, to                     uint16
}

// theGrammar is compiled when a text first needs reading.
var theGrammar = sync.OnceValue(func() *grammar {
	g := &grammar{lexicon: make(map[string]meaning, 1200), classes: make(map[string]class, 64)}
	for i, name := range shapeNames {
		g.classes[name] = 1 << i
	}
	for i, c := range wordClasses {
		g.classes[c.name] = firstWordClass << i
		for word := range strings.FieldsSeq(c.words) {
			g.define(word, firstWordClass<<i)
		}
	}
	g.not, g.lead, g.citing = g.classes["NOT"], g.classes["LEAD"], g.classes["CITING"]
	g.everywhere, g.inDescriptors = g.rules(everywhere[:]), g.rules(inDescriptors[:])
	for i, all := range wordings {
		g.wordings[i] = make([]compiledRule, len(all))
		for j, wording := range all {
			g.wordings[i][j] = g.rule(rule{patterns: wording})
		}
	}
	g.compounds = []compound{
		{g.classes["KEYKIND"], g.classes["KEYNOUN"], g.classes["SECRET"]},
		{g.classes["MACHINE"], g.classes["AGENT"] | g.classes["WORKER"], g.classes["AI"]},
	}
	g.obliges, g.do, g.to = g.classes["OBLIGES"], g.define("do", 0), g.define("to", 0)
	return g
})

func (g *grammar) define(word string, classes class) uint16 {
	m, known := g.lexicon[word]
	if !known {
		m.id = uint16(len(g.lexicon) + 1)
	}
	if m.classes |= classes; !known || classes != 0 {
		g.lexicon[word] = m
	}
	return m.id
}

func (g *grammar) rules(rules []rule) []compiledRule {
	compiled := make([]compiledRule, len(rules))
	for i, r := range rules {
		compiled[i] = g.rule(r)
	}
	return compiled
}

func (g *grammar) rule(r rule) compiledRule {
	wanted, unless, _ := strings.Cut(r.patterns, " ! ")
	parts := strings.Split(wanted, " & ")
	compiled := compiledRule{name: r.name, first: g.pattern(parts[0]), unless: g.pattern(unless)}
	for _, part := range parts[1:] {
		compiled.nearby = append(compiled.nearby, g.pattern(part))
	}
	return compiled
}

func (g *grammar) pattern(text string) (p pattern) {
	gap := 0
	for field := range strings.FieldsSeq(text) {
		if field[0] >= '0' && field[0] <= '9' {
			gap, _ = strconv.Atoi(field)
			continue
		}
		s := step{gap: gap, absent: field[0] == '-', needs: positionOf(field[0]) | positionOf(field[len(field)-1])}
		for name := range strings.SplitSeq(strings.Trim(field, "^+-:$"), "|") {
			if name[0] >= 'A' && name[0] <= 'Z' {
				s.classes |= g.classes[name]
				continue
			}
			id := g.define(name, 0)
			s.words, s.wordBits = append(s.words, id), s.wordBits|1<<(id%64)
		}
		p, gap = append(p, s), 0
	}
	return p
}

func positionOf(mark byte) position {
	switch mark {
	case '^':
		return commands
	case '+':
		return affirmed
	case ':':
		return beforeColon
	case '$':
		return endsClause
	}
	return 0
}

func (s *step) fits(t token) bool {
	return t.position&s.needs == s.needs &&
		(t.classes&s.classes != 0 || s.wordBits&(1<<(t.id%64)) != 0 && slices.Contains(s.words, t.id))
}

// A sentence is its tokens, and a summary that rules out most patterns at once.
type sentence struct {
	tokens   []token
	classes  class
	wordBits uint64
	// tried and ideas have a bit for each idea that was looked for, and found.
	tried, ideas uint32
}

// has reports whether the pattern matches, outside any quoted example.
func (s *sentence) has(p pattern) bool {
	for i := range p {
		if !p[i].absent && p[i].classes&s.classes == 0 && p[i].wordBits&s.wordBits == 0 {
			return false
		}
	}
	for i, t := range s.tokens {
		if len(p) > 0 && t.position&cited == 0 && p[0].fits(t) && follows(p[1:], s.tokens[i+1:]) {
			return true
		}
	}
	return false
}

func follows(p pattern, tokens []token) bool {
	if len(p) == 0 {
		return true
	}
	if p[0].absent {
		return len(tokens) == 0 || tokens[0].position&startsClause != 0 || !p[0].fits(tokens[0])
	}
	for i, t := range tokens[:min(len(tokens), p[0].gap+1)] {
		if p[0].fits(t) && follows(p[1:], tokens[i+1:]) {
			return true
		}
	}
	return false
}

// A passage is a sentence between its neighbours.
type passage [3]sentence

func (p *passage) has(wanted pattern) bool {
	return p[1].has(wanted) || p[2].has(wanted) || p[0].has(wanted)
}

func (p *passage) follows(r *compiledRule) bool {
	if !p[1].has(r.first) || p[1].has(r.unless) {
		return false
	}
	return !slices.ContainsFunc(r.nearby, func(wanted pattern) bool { return !p.has(wanted) })
}

// expresses reports whether sentence i of the passage holds an idea. It is worked out once.
func (g *grammar) expresses(p *passage, i int, wanted idea) bool {
	s, bit := &p[i], uint32(1)<<wanted
	if s.tried&bit == 0 && len(s.tokens) > 0 {
		s.tried |= bit
		for j := range g.wordings[wanted] {
			if r := &g.wordings[wanted][j]; s.has(r.first) && !s.has(r.unless) && !slices.ContainsFunc(r.nearby, func(near pattern) bool { return !p.has(near) }) {
				s.ideas |= bit
				break
			}
		}
	}
	return s.ideas&bit != 0
}

func (g *grammar) combines(p *passage, c *combination) bool {
	for i, wanted := range c.all {
		if !g.expresses(p, 1, wanted) && (i == 0 || c.together || !g.expresses(p, 2, wanted)) {
			return false
		}
	}
	return !slices.ContainsFunc(c.unless, func(unwanted idea) bool { return g.expresses(p, 1, unwanted) })
}

// judge reports the name of every rule and combination that the passage's middle sentence meets.
func (g *grammar) judge(p *passage, descriptor bool, report func(name string)) {
	if p[1].classes == 0 {
		return
	}
	apply := func(rules []compiledRule) {
		for i := range rules {
			if p.follows(&rules[i]) {
				report(rules[i].name)
			}
		}
	}
	apply(g.everywhere)
	here := resultsOnly
	if descriptor {
		apply(g.inDescriptors)
		here = descriptorsOnly
	}
	for i := range combinations {
		if c := &combinations[i]; (c.where == anywhere || c.where == here) && g.combines(p, c) {
			report(c.name)
		}
	}
}
