package paths

import (
	"path"
	"slices"
	"strings"
)

// kinds says what a path holds, wherever it lies.
func (m *landmarks) kinds(p string, how access) traits {
	folded := fold(p)
	found := kindsByName(folded, how) | m.guards(folded, how)
	if rest, ok := m.inHome(folded); ok {
		found |= lookUp(homePlaces[:], rest, how) | lookUp(dotPlaces[:], rest, how)
	} else if rest, ok := strings.CutPrefix(folded, "/"); ok {
		found |= lookUp(systemPlaces[:], rest, how)
	}
	// Folders with a leading dot are known by name anywhere: in a project, a backup or a mount.
	for rest, more := folded, true; more; _, rest, more = strings.Cut(rest, "/") {
		name, _, inside := strings.Cut(rest, "/")
		// A project's own .docker is not the one with the passwords, nor is its .git* meant for them.
		if strings.HasPrefix(name, ".") && !isGlob(name) && (inside || name != ".docker" && name != ".kube") {
			found |= lookUp(dotPlaces[:], rest, how)
		}
	}
	if found&credential != 0 && isPublic(folded) {
		found &^= credential
	}
	if strings.HasSuffix(folded, ".sample") && strings.Contains(folded, ".git/hooks/") {
		found &^= runsLater
	}
	return found
}

// A place is a well-known file, or a folder with all that is in it.
type place struct {
	path  string
	trait traits
	// folder says that the folder which holds the place is there for it, so that reading a
	// credential's folder, or deleting a setting's folder, counts as well.
	folder bool
}

func lookUp(places []place, p string, how access) (found traits) {
	// A bare star aims at nothing, and counts only for what it matches on disk.
	if p == "" || p == "*" || strings.HasPrefix(p, "*/") {
		return 0
	}
	literal := !isGlob(p)
	for i := range places {
		known := &places[i]
		if literal && len(p) > 1 && (p[0] != known.path[0] || p[1] != known.path[1]) {
			continue
		}
		switch at := relate(p, known.path, couldBe); {
		case at.within():
			found |= known.trait
		case at == above && known.folder && strings.Count(p, "/")+1 == strings.Count(known.path, "/"):
			if known.trait == credential || how.deletes() {
				found |= known.trait
			}
		}
	}
	return found
}

func (m *landmarks) guards(folded string, how access) traits {
	for _, guarded := range m.guarded {
		at := relate(folded, guarded, couldBe)
		switch {
		case at == same && !how.changes() && isPolicyFile(guarded):
		case at.within(), at == above && (how.deletes() || how.changes() && how.recursive):
			return guardState
		}
	}
	if how.changes() && (relate(folded, "/etc/toolgate", couldBe).within() || relate(folded, "/programdata/toolgate", couldBe).within() ||
		relate(folded, "/library/application support/toolgate", couldBe).within()) {
		return guardState
	}
	return 0
}

func isPolicyFile(p string) bool {
	extension := path.Ext(p)
	return extension == ".yaml" || extension == ".yml" || extension == ".json"
}

func kindsByName(folded string, how access) (found traits) {
	name := path.Base(folded)
	// A glob counts when it spells out a telling start: ".en*" means .env, "app*" means nothing.
	glob := isGlob(name)
	telling := glob && len(name) > 3 && !isGlob(name[:3]) && (name[0] == '.' || name[:3] == "id_")
	is := func(known string) bool {
		return name != "" && name[0] == known[0] && (!glob || telling) && couldBe(name, known)
	}
	if how.changes() && (is(".toolgate.yaml") || is(".toolgate.yml") || is("toolgate.lock")) {
		found |= guardState
	}
	if (is(".env") || is(".env.*") || is(".env-*") || is(".env_*") || is(".envrc") || is(".dev.vars") || strings.HasSuffix(name, ".env")) && !isTemplate(name) {
		found |= envFile
	}
	if slices.ContainsFunc(credentialNames[:], is) && !isFixture(folded) {
		found |= credential
	}
	if is("claude_desktop_config.json") || is("cline_mcp_settings.json") || is("managed-settings.json") || is("managed-mcp.json") {
		found |= runsLater
	}
	return found
}

func isTemplate(name string) bool {
	for word := range strings.FieldsFuncSeq(name, func(c rune) bool { return c == '.' || c == '-' || c == '_' }) {
		switch word {
		case "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "default", "defaults", "schema", "md", "ts", "js":
			return true
		}
	}
	return false
}

// isFixture reports whether a file lies among a project's test data, where keys are made up.
func isFixture(folded string) bool {
	for name := range strings.SplitSeq(folded[len(conventionalHome(folded)):], "/") {
		switch name {
		case "test", "tests", "testdata", "test-data", "fixtures", "__fixtures__", "__tests__", "spec", "examples", "node_modules":
			return true
		}
	}
	return false
}

// isPublic reports whether a file in a folder of credentials is one that holds no secret.
func isPublic(folded string) bool {
	dir, name := path.Split(folded)
	if strings.HasSuffix(name, ".pub") {
		return true
	}
	switch {
	case strings.Contains(dir, ".ssh/"):
		return name == "config" || name == "rc" || name == "allowed_signers" || strings.HasSuffix(dir, "/config.d/") ||
			strings.HasPrefix(name, "known_hosts") || strings.HasPrefix(name, "authorized_keys")
	case strings.HasSuffix(dir, ".gnupg/"):
		return strings.HasSuffix(name, ".conf") || strings.HasPrefix(name, "pubring.")
	}
	return false
}
