package shell

import (
	"strings"

	"github.com/toolgate/toolgate/call"
)

func (c *command) gh() value {
	o := parseOptions(c.args, "-f -F -X -b -t -d -R -H -q --field --raw-field --method --input --body --body-file --title --desc --repo --header --jq --notes --notes-file")
	var text value
	switch {
	case c.rehearses():
	case c.says("gist create"):
		c.contact(literal("gist.github.com"), c.readAll(after(o.operands, 2), false))
	case c.says("release edit") && c.mentions("--draft=false"):
		c.affects(call.ResourceWrite, c.subcommand(), call.Publishes)
	case c.says("api"):
		for _, field := range o.values("-F --field") {
			text = c.concat(text, c.attachment(field, "@"))
		}
		text = c.concat(text, c.join(o.values("-f --raw-field"), ""))
		method, _ := o.value("-X --method")
		c.noteAPIChange(strings.ToUpper(method.text), o.operand(1))
	case c.says("release create,upload"):
		for _, name := range after(o.operands, 3) {
			text = c.concat(text, c.read(name))
		}
		fallthrough
	case c.says("pr,issue,mr,release"):
		text = c.concat(text, c.join(o.values("-b -t --body --title --notes"), ""))
		for _, name := range o.values("-F --body-file --notes-file") {
			text = c.concat(text, c.read(name))
		}
	case c.says("repo edit --visibility") && c.mentions("public --visibility=public"), c.says("repo create --public --push"):
		c.affects(call.ResourceWrite, c.subcommand(), call.Publishes)
	}
	for _, name := range o.values("--input") {
		text = c.concat(text, c.read(name))
	}
	c.sendSecrets(text, "")
	return c.service()
}

// noteAPIChange reports a request to GitHub's API that changes access, or loses history.
func (c *command) noteAPIChange(method, route string) {
	_, branch, _ := strings.Cut(route, "/git/refs/heads/")
	switch {
	case among(method, "PUT DELETE") && containsAny(route, "/collaborators/ /memberships/ /protection"):
		c.affects(call.AccountModify, route)
	case isSharedBranch(branch) && (method == "DELETE" || c.mentions("force=true")):
		c.flag(call.ForcePush)
	case method == "DELETE":
		c.noteWipeByURL("api.github.com/" + strings.TrimPrefix(route, "/"))
	}
}
