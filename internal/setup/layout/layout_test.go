package layout_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolgate/toolgate/internal/setup/layout"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestRemovingWhatWasAddedRestoresAnyLayout(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "settings.json")
	rapid.Check(t, func(t *rapid.T) {
		gap := func() string {
			pieces := rapid.SampledFrom([]string{" ", "\t", "\n", "\r\n", "// a, } \n", "/* b, \n */", "/**/"})
			return strings.Join(rapid.SliceOfN(pieces, 0, 3).Draw(t, "gap"), "")
		}
		var members []string
		for i := range rapid.IntRange(1, 3).Draw(t, "members") {
			members = append(members, fmt.Sprintf(`%s"k%d"%s:%s"//,"%s`, gap(), i, gap(), gap(), gap()))
		}
		if rapid.Bool().Draw(t, "trailing comma") {
			members = append(members, gap())
		}
		text := gap() + "{" + strings.Join(members, ",") + "}" + gap()

		d, _ := layout.Open(missing)
		d.SetText(text)
		d.Append(nil, "last", `{"a":[1]}`)
		d.AddAfter([]string{"k0"}, "second", "2")
		if d.Err() != nil || d.Settings().At("/last/a/0").String() != "1" || d.Literal("second") != "2" {
			t.Fatalf("%v:\n%s", d.Err(), d.Text())
		}
		d.Remove([]string{"last"})
		d.Remove([]string{"second"})
		if d.Err() != nil || d.Text() != text {
			t.Fatalf("%v: %q became %q", d.Err(), text, d.Text())
		}
	})
}
