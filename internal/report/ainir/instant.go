package ainir

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// An instant is a time in UTC, to the microsecond.
type instant time.Time

func (i instant) MarshalText() ([]byte, error) {
	t := time.Time(i)
	if t.Nanosecond() == 0 {
		return t.AppendFormat(nil, time.RFC3339), nil
	}
	return t.AppendFormat(nil, "2006-01-02T15:04:05.000000Z"), nil
}

var iso8601 = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{4})(-\d\d-\d\d|\d{4}|-W\d\d(?:-\d)?|W\d\d\d?)(?s:.)` +
		`(\d\d(?::\d\d){0,2}|(?:\d\d){2,3})(?:[.,](\d+))? ?(?:Z|([+-])(\d\d(?::\d\d){0,2}|(?:\d\d){2,3}))$`)
})

// parseInstant reads ISO 8601 with a zone: extended or compact, by month or by week.
func parseInstant(text string) (instant, bool) {
	match := iso8601().FindStringSubmatch(text)
	if match == nil {
		return instant{}, false
	}
	day, dayOK := parseDay(match[1], strings.ReplaceAll(match[2], "-", ""))
	clock, clockOK := parseClock(match[3])
	offset, offsetOK := parseClock(match[6])
	if match[5] == "-" {
		offset = -offset
	}
	micro, _ := strconv.Atoi((match[4] + "000000")[:6])
	t := day.Add(clock - offset + time.Duration(micro)*time.Microsecond)
	return instant(t), dayOK && clockOK && offsetOK && t.Year() >= 1 && t.Year() <= 9999
}

func parseDay(year, rest string) (time.Time, bool) {
	if rest[0] != 'W' {
		day, err := time.Parse("20060102", year+rest)
		return day, err == nil
	}
	week, _ := strconv.Atoi(rest[1:3])
	weekday, _ := strconv.Atoi(cmp.Or(rest[3:], "1"))
	inFirstWeek, _ := time.Parse("20060102", year+"0104")
	day := inFirstWeek.AddDate(0, 0, (week-1)*7+weekday-cmp.Or(int(inFirstWeek.Weekday()), 7))
	_, found := day.ISOWeek()
	return day, found == week
}

func parseClock(text string) (time.Duration, bool) {
	t, err := time.Parse("150405", (strings.ReplaceAll(text, ":", "") + "000000")[:6])
	return t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)), err == nil
}
