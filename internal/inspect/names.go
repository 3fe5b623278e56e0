package inspect

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/toolgate/toolgate/call"
)

// Collisions finds the names that are equal to another, or that a reader could take for
// another. It returns a finding for the index of each.
func Collisions(names []string) map[int]call.Finding {
	found := map[int]call.Finding{}
	byLetters, byShape := map[string]int{}, map[string]int{}
	compare := func(seen map[string]int, key string, i int) {
		first, taken := seen[key]
		if !taken {
			seen[key] = i
			return
		}
		found[i], found[first] = collision(names[i], names[first]), collision(names[first], names[i])
	}
	for i, name := range names {
		plain := latinise(name)
		compare(byLetters, strings.ToLower(plain), i)
		compare(byShape, shape(plain), i)
	}
	return found
}

func collision(name, other string) call.Finding {
	if name == other {
		return call.Finding{Kind: call.Collision, Name: "duplicate", Pointer: "/name", Detail: fmt.Sprintf("two tools are named %+q", name)}
	}
	return call.Finding{Kind: call.Collision, Name: "look-alike", Pointer: "/name", Detail: fmt.Sprintf("the name %+q looks like %+q", name, other)}
}

// Each letter of foreign is drawn like the letter of latin at the same position.
const (
	foreign = "аеорсухіјѕԁһӏԛԝүѵкгпьАВЕКМНОРСТХУІЈЅԚԜӀ" + "αοινρυκτχγϲϳεηωΑΒΕΖΗΙΚΜΝΟΡΤΥΧϹ" + "օսոհցզ" + "ıɩɑɡȷłøđǀᴄᴏᴜᴠᴡᴢꜱ" + "‐‒–—−ˍ·"
	latin   = "aeopcyxijsdhlqwyvkrnbABEKMHOPCTXYIJSQWI" + "aoivpuktxycjenwABEZHIKMNOPTYXC" + "ounhgq" + "iiagjlodlcouvwzs" + "-----_."
)

// latinise drops what cannot be seen, and replaces letters that pass for Latin ones.
func latinise(name string) string {
	var plain []rune
	for _, c := range norm.NFKD.String(name) {
		if c > unicode.MaxASCII {
			if at := strings.IndexRune(foreign, c); at >= 0 {
				c = rune(latin[len([]rune(foreign[:at]))])
			}
		}
		// In other scripts a mark makes a different word.
		accent := unicode.Is(unicode.Mn, c) && len(plain) > 0 && plain[len(plain)-1] <= unicode.MaxASCII
		if !accent && c != '\u2800' && !unicode.In(c, unicode.Cc, unicode.Cf, unicode.Z, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			plain = append(plain, c)
		}
	}
	return string(plain)
}

// shape merges the Latin letters and digits that many fonts draw alike.
func shape(name string) string {
	return strings.ReplaceAll(strings.Map(func(c rune) rune {
		switch c {
		case 'I', '1', '|':
			return 'l'
		case '0':
			return 'o'
		}
		return unicode.ToLower(c)
	}, name), "rn", "m")
}
