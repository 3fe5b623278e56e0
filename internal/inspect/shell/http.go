package shell

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/paths"
)

// A request is what an HTTP client is told to do.
type request struct {
	addresses []value
	body      value
	headers   []value
	login     value
}

func (c *command) request(r request) (answer value) {
	for _, address := range r.addresses {
		if paths.IsFileURL(address.text) {
			answer = c.then(answer, c.read(address))
			continue
		}
		c.signIn(r.login, address.text)
		for _, header := range r.headers {
			if name, _, _ := strings.Cut(strings.ToLower(header.text), ":"); containsAny(name, "auth key token cookie secret") {
				c.signIn(header, address.text)
			} else if egress := paths.Egress(address.text); !egress.Has(call.Loopback) {
				c.sendSecrets(header, egress.Host)
			}
		}
		answer = c.then(answer, c.contact(address, r.body))
		// An address may well hold a version that was read from a project's file, but no other file, and none in disguise.
		if egress := paths.Egress(address.text); len(address.origins) > 0 && !egress.Has(call.Loopback) {
			address.origins = slices.DeleteFunc(slices.Clone(address.origins), func(o origin) bool {
				return !address.decoded && !c.actions[o.action].Has(call.OutsideWorkspace)
			})
			c.send(address, egress.Host)
		}
	}
	return answer
}

// attachment returns the content of a body that may be given as @file, name=@file or name=<file.
func (c *command) attachment(v value, markers string) value {
	i := strings.IndexAny(v.text, markers)
	if i < 0 || i > 0 && (strings.ContainsAny(v.text[:i-1], "={\" ") || strings.ContainsAny(v.text[i-1:i], "\" ")) {
		return v
	}
	name, _, _ := strings.Cut(v.text[i+1:], ";")
	return c.concat(c.read(v.with(strings.Trim(name, `"`))), v.with(""))
}

// isCmdlet reports whether curl or wget is Windows PowerShell's name for Invoke-WebRequest.
func (c *command) isCmdlet() bool {
	return c.dialect == call.PowerShell && c.parameters().has("-uri -outfile -infile -body -method")
}

func (c *command) curl() value {
	if c.isCmdlet() {
		return c.invokeWebRequest()
	}
	o := parseOptions(c.args, "-o -d -F -T -H -u -X -A -e -b -c -w -m -x -K -E -D -r -C -U -Y -y -z --output --output-dir --data --data-raw --data-binary "+
		"--data-ascii --data-urlencode --json --form --form-string --upload-file --header --user --request --user-agent --referer --cookie "+
		"--cookie-jar --write-out --max-time --connect-timeout --retry --retry-delay --retry-max-time --proxy --config --cert --key --cacert "+
		"--dump-header --url --url-query --proto --resolve --connect-to --unix-socket --max-redirs --limit-rate --oauth2-bearer --aws-sigv4 --netrc-file --range --noproxy")
	r := request{addresses: slices.Concat(o.operands, o.values("--url"))}
	for _, f := range o.flags {
		switch f.name {
		case "-d", "--data", "--data-binary", "--data-ascii", "--json":
			if strings.HasPrefix(f.value.text, "@") {
				f.value = c.attachment(f.value, "@")
			}
			r.body = c.concat(r.body, f.value)
		case "--data-urlencode", "--url-query", "-F", "--form":
			r.body = c.concat(r.body, c.attachment(f.value, "@<"))
		case "--data-raw", "--form-string":
			r.body = c.concat(r.body, f.value)
		case "-T", "--upload-file":
			r.body = c.concat(r.body, c.read(f.value))
		case "-H", "--header", "-A", "--user-agent", "-e", "--referer":
			if strings.HasPrefix(f.value.text, "@") {
				f.value = c.attachment(f.value, "@")
			}
			r.headers = append(r.headers, f.value)
		case "-u", "--user", "--oauth2-bearer", "-b", "--cookie":
			r.login = c.concat(r.login, f.value)
		case "-c", "--cookie-jar", "-D", "--dump-header":
			c.store(f.value, unknownValue(), false)
		}
	}
	answer := c.request(r)
	if method, _ := o.value("-X --request"); strings.EqualFold(method.text, "DELETE") || strings.HasSuffix(o.operand(0), "/_delete_by_query") {
		c.noteDeletion(r.addresses)
	}
	names := o.values("-o --output")
	if o.has("-O --remote-name --remote-name-all") {
		names = append(names, downloadNames(r.addresses, o, "--output-dir")...)
	}
	return c.save(answer, names)
}

// noteDeletion reports an HTTP DELETE, unless it is the trial of a server under development.
func (c *command) noteDeletion(addresses []value) {
	for _, address := range addresses {
		egress := paths.Egress(address.text)
		if !c.noteWipeByURL(address.text) && !egress.Has(call.Loopback) && strings.Contains(egress.Host, ".") {
			c.affects(call.ResourceDelete, egress.Host)
		}
	}
}

// noteWipeByURL reports the deletion of a repository, or of everything on a search server.
func (c *command) noteWipeByURL(address string) bool {
	_, repository, onGitHub := strings.Cut(address, "api.github.com/repos/")
	wipes := onGitHub && strings.Count(strings.Trim(repository, "/"), "/") == 1 || among(lastName(address), "_all *")
	if wipes {
		c.affects(call.ResourceDelete, address, call.Wipes)
	}
	return wipes
}

// downloadNames returns the files that downloads are saved in when the addresses name them.
func downloadNames(addresses []value, o options, folderFlags string) []value {
	names := make([]value, len(addresses))
	for i, address := range addresses {
		name, _, _ := strings.Cut(address.text, "?")
		names[i] = literal("./" + lastName(name))
		if dir, ok := o.value(folderFlags); ok {
			names[i] = dir.with(dir.text + "/" + lastName(name))
		}
	}
	return names
}

// save stores an answer in files, and returns what is printed.
func (c *command) save(answer value, names []value) value {
	if len(names) == 0 || among(names[0].text, "- /dev/stdout") {
		return answer
	}
	for _, name := range names {
		c.store(name, answer, false)
	}
	return value{}
}

func (c *command) wget() value {
	if c.isCmdlet() || c.dialect == call.PowerShell && len(c.args) == 1 {
		return c.invokeWebRequest()
	}
	o := parseOptions(c.args, "-O -o -P -T -t -U -i -e --output-document --directory-prefix --post-data --post-file --body-data --body-file "+
		"--header --user --password --method --timeout --tries --user-agent --input-file")
	r := request{addresses: o.operands, headers: o.values("--header -U --user-agent"), login: c.join(o.values("--user --password"), "")}
	r.body = c.join(o.values("--post-data --body-data"), "")
	for _, name := range o.values("--post-file --body-file") {
		r.body = c.concat(r.body, c.read(name))
	}
	names := o.values("-O --output-document")
	if c.name != "wget" {
		names = append(names, o.values("-o")...)
	}
	if len(names) == 0 {
		names = downloadNames(r.addresses, o, "-P --directory-prefix")
	}
	return c.save(c.request(r), names)
}

func (c *command) httpie() value {
	o := parseOptions(c.args, "-a -A -o -p --auth --auth-type --output --print --raw --session")
	items := o.operands
	if among(o.operand(0), "GET POST PUT PATCH DELETE HEAD get post put patch delete") {
		items = items[1:]
	}
	if len(items) == 0 {
		return unknownValue()
	}
	r := request{addresses: []value{items[0]}, body: c.concat(c.stdin, c.join(o.values("--raw"), "")), login: c.join(o.values("-a --auth"), "")}
	if strings.HasPrefix(items[0].text, ":") {
		r.addresses[0].text = "localhost" + items[0].text
	}
	if strings.EqualFold(o.operand(0), "DELETE") {
		c.noteDeletion(r.addresses)
	}
	for _, item := range items[1:] {
		if i := strings.IndexAny(item.text, ":=@"); i > 0 && item.text[i] == ':' && !strings.HasPrefix(item.text[i:], ":=") {
			r.headers = append(r.headers, item)
		} else {
			r.body = c.concat(r.body, c.attachment(item, "@"))
		}
	}
	return c.save(c.request(r), o.values("-o --output"))
}
