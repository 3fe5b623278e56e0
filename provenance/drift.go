package provenance

import "slices"

// A Classification files tools, by exact name, in three buckets.
type Classification struct {
	RealDispatch []string `json:"real_dispatch"` // does real work, and writes
	ReadOnly     []string `json:"read_only"`     // performs real reads
	NativeOnly   []string `json:"native_only"`   // only returns guidance for a person to follow
}

// A DriftReport names every offender, sorted.
type DriftReport struct {
	// OK says that every exposed tool is in exactly one bucket.
	OK bool `json:"ok"`
	// Executing counts the exposed tools in real_dispatch or read_only. It is never an input.
	Executing    int      `json:"executing"`
	Unclassified []string `json:"unclassified"`
	Duplicated   []string `json:"duplicated"`
	// Stale names are classified but not exposed. They are not counted, and do not fail the check.
	Stale []string `json:"stale"`
}

// DriftCheck compares the registry of exposed tools with their classification.
// A name that is repeated in the registry, or within one bucket, counts once.
func DriftCheck(registry []string, classification Classification) DriftReport {
	report := DriftReport{Unclassified: []string{}, Duplicated: []string{}, Stale: []string{}}
	exposed := distinct(registry)
	dispatch, read, native := distinct(classification.RealDispatch), distinct(classification.ReadOnly), distinct(classification.NativeOnly)
	for _, name := range distinct(slices.Concat(exposed, dispatch, read, native)) {
		executes := count(dispatch, name) + count(read, name)
		buckets := executes + count(native, name)
		if buckets > 1 {
			report.Duplicated = append(report.Duplicated, name)
		}
		switch {
		case count(exposed, name) == 0:
			report.Stale = append(report.Stale, name)
		case buckets == 0:
			report.Unclassified = append(report.Unclassified, name)
		case executes > 0:
			report.Executing++
		}
	}
	report.OK = len(report.Unclassified)+len(report.Duplicated) == 0
	return report
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func count(sorted []string, name string) int {
	if _, found := slices.BinarySearch(sorted, name); found {
		return 1
	}
	return 0
}
