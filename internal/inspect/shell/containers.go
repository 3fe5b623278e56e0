package shell

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/call"
)

const containerFlags = "-e -v -w -u -p -l -h -m -c --env --env-file --volume --mount --workdir --user --name --network --net --publish --entrypoint " +
	"--platform --label --hostname --memory --cpus --restart --add-host --cap-add --cap-drop --device --gpus --pull --tmpfs --security-opt " +
	"--shm-size --ulimit --pid --ipc --index --log-driver --volumes-from --dns --health-cmd"

// everyContainer stands for the ids that docker ps prints when nothing narrows them.
const everyContainer = "(all)"

func (c *command) docker() value {
	if c.says("ps,images !-f,--filter,-l,-n -q*,-aq,--quiet|container,image ls,list !-f,--filter -q*,-aq,--quiet") && (c.name == "docker" || c.name == "podman") && !c.says("images *") {
		return literal(everyContainer + "\n")
	}
	if c.says("build,buildx") && slices.ContainsFunc(parseOptions(c.args, "-o --output").values("-o --output"), isRegistryOutput) {
		c.args = append(slices.Clip(c.args), literal("--push"))
	}
	if !c.says("run,exec|container,compose run,exec") {
		return c.service()
	}
	o := leadingOptions(c.argsAfter("run exec"), containerFlags)
	words := slices.Concat(o.values("--entrypoint"), after(o.operands, 1))
	container := &machine{disposable: true}
	for _, volume := range o.values("-v --volume --mount") {
		if m, ok := mountOf(volume.text); ok {
			container.mounts = append(container.mounts, m)
		}
	}
	return c.elsewhere(container, func() value {
		if dir, ok := o.value("-w --workdir"); ok {
			c.place = c.place.in(dir.text)
		}
		return c.concat(c.exec(words), unknownValue())
	})
}

func isRegistryOutput(output value) bool { return containsAny(output.text, "type=registry push=true") }

// mountOf reads outside:inside, or source=outside,target=inside. A named volume is no mount.
func mountOf(volume string) (m mount, ok bool) {
	if strings.Contains(volume, "=") {
		for setting := range strings.SplitSeq(volume, ",") {
			switch name, text, _ := strings.Cut(setting, "="); name {
			case "source", "src":
				m.outside = text
			case "target", "dst", "destination":
				m.inside = text
			}
		}
	} else if i := strings.LastIndex(volume, ":/"); i > 0 {
		m.outside = volume[:i]
		m.inside, _, _ = strings.Cut(volume[i+1:], ":")
	}
	m.inside = strings.TrimSuffix(m.inside, "/")
	return m, m.inside != "" && (isAbsolute(m.outside) || strings.HasPrefix(m.outside, ".") || strings.HasPrefix(m.outside, unknown))
}

func (c *command) kubectl() value {
	switch {
	case c.says("exec,run,debug,rsh"):
		words := c.argsAfter("--")
		if words == nil {
			words = after(leadingOptions(c.argsAfter("exec rsh"), "-n -c --namespace --container").operands, 1)
		}
		return c.elsewhere(&machine{}, func() value { return c.concat(c.exec(words), unknownValue()) })
	case len(c.args) > 1 && c.args[len(c.args)-1].text == unknown && c.args[len(c.args)-2].text == "delete":
		c.flag(call.Unresolved) // not even the kind of object is known
	case c.says("cp"):
		c.transfer(parseOptions(c.argsAfter("cp"), "-n -c --namespace --container").operands)
	}
	return c.service()
}
