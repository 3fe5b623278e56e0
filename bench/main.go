// Command bench times toolgate against baselines built on the spot, and prints each ratio beside
// its target. toolgate runs as users run it: the default policy, every scan and the ledger.
//
//	go run ./bench
//	go run ./bench -only proxy/stdio -repeats 9
//	go run ./bench -only proxy -peer 'proxy/stdio:other=other-proxy -- {server}'
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// areas holds each area's rows. An area's file adds itself in an init function.
var areas = map[string][]row{}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	b := &bench{}
	only := flag.String("only", "", "time only the rows whose names match this `pattern`")
	repeats := flag.Int("repeats", 5, "how often to time each side, in turns; the median counts")
	asJSON := flag.Bool("json", false, "print one JSON object a row")
	list := flag.Bool("list", false, "print the rows' names and targets, and time nothing")
	flag.Float64Var(&b.scale, "scale", 1, "do this `share` of the usual work; below 1 is for trying the benchmark out")
	flag.StringVar(&b.mcploadSource, "mcpload", "../shared/tools/mcpload", "the `folder` with the source of the load driver")
	flag.Func("peer", "also time a peer: `ROWS:NAME=COMMAND` or ROWS:NAME=URL, where ROWS starts the rows' names", b.addPeer)
	flag.Parse()
	pattern, err := regexp.Compile(*only)
	if err != nil || *repeats < 1 || b.scale <= 0 || flag.NArg() > 0 {
		return cmp.Or(err, errors.New("-repeats and -scale must be positive, and there are no arguments"))
	}
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if b.dir, err = os.MkdirTemp("", "toolgate-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)

	rows := selected(pattern)
	if len(rows) == 0 {
		return errors.New("no row matches; see -list")
	}
	var broken []string
	for _, r := range rows {
		if *list {
			fmt.Printf("%-36s %s\n", r.name, r.target)
			continue
		}
		result := b.time(r, *repeats)
		if result.Error != "" {
			broken = append(broken, r.name)
		}
		if *asJSON {
			line, _ := json.Marshal(result)
			fmt.Printf("%s\n", line)
		} else {
			fmt.Println(result)
		}
	}
	if len(broken) > 0 {
		return errors.New("could not time " + strings.Join(broken, ", "))
	}
	return nil
}

func selected(pattern *regexp.Regexp) (rows []row) {
	for _, area := range slices.Sorted(maps.Keys(areas)) {
		for _, r := range areas[area] {
			if r.name = area + "/" + r.name; pattern.MatchString(r.name) {
				rows = append(rows, r)
			}
		}
	}
	return rows
}
