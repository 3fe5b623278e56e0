package policy

// NewSet puts layers together with the built-in rules, without reading any file.
func NewSet(userHome string, layers ...*Layer) (*Set, error) {
	builtin, err := parseBuiltin()
	if err != nil {
		return nil, err
	}
	set := newSet(builtin, homeFolders{certain: []string{userHome}}, &noUserPolicy)
	for _, layer := range layers {
		set = set.With(layer)
	}
	return set, nil
}
