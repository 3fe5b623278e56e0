package server

import (
	"time"

	"github.com/toolgate/toolgate/internal/adapter/acs"
	"github.com/toolgate/toolgate/internal/signin"
)

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:8750"

// Config is the configuration file. A field tagged `file:"path"` holds paths, which are relative
// to the file's own folder. One tagged `env:"allowed"` may be written as ${VARIABLE}.
type Config struct {
	Listen string `yaml:"listen"`
	// URL is where clients reach the server, if that is not its listening address.
	URL     string   `yaml:"url"`
	Hosts   []string `yaml:"hosts"`
	Origins []string `yaml:"origins"`
	TLS     TLS      `yaml:"tls"`
	Limits  Limits   `yaml:"limits"`

	MCP map[string]MCPServer `yaml:"mcp"`
	A2A map[string]A2AAgent  `yaml:"a2a"`
	ACS acs.Config           `yaml:"acs"`

	SignIn  signin.Config `yaml:",inline"`
	Webhook *Webhook      `yaml:"webhook"`

	Store  string `yaml:"store" env:"allowed"`
	Policy string `yaml:"policy" file:"path"`
	Lock   string `yaml:"lock" file:"path"`
}

// TLS names the PEM files of a server that speaks HTTPS.
type TLS struct {
	Cert string `yaml:"cert" file:"path"`
	Key  string `yaml:"key" file:"path"`
	// ClientCA signs the certificates that agents may present.
	ClientCA string `yaml:"client_ca" file:"path"`
}

// Limits bound what one peer can hold up. Zero means the default.
type Limits struct {
	Connections int `yaml:"connections"`
	// Read is the time for a whole request to arrive.
	Read time.Duration `yaml:"read"`
	// Write is the time for a client to take each piece of an answer.
	Write time.Duration `yaml:"write"`
	// Shutdown is the time that calls in flight get to finish.
	Shutdown time.Duration `yaml:"shutdown"`
}
