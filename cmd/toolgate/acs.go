package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	wire "github.com/toolgate/toolgate/acs"
	"github.com/toolgate/toolgate/internal/adapter/acs"
	"github.com/toolgate/toolgate/internal/agbom"
	"github.com/toolgate/toolgate/internal/pipeline"
	"github.com/toolgate/toolgate/internal/server"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/internal/textfile"
	"github.com/toolgate/toolgate/internal/trace"
	"github.com/toolgate/toolgate/rawjson"
)

func init() { commands["acs"] = newACSCommand }

func newACSCommand(a *app) *cobra.Command {
	return group("acs", "The Agent Control Standard: a Guardian on stdio, keys, session chains and AgBOMs",
		"  toolgate acs keygen agent.key\n  toolgate serve --acs-key agent=agent.key",
		newACSStdioCommand(a), newACSKeygenCommand(a), newACSSessionCommand(a), newACSAgBOMCommand(a))
}

func parseACSKeys(uses []string) (map[string]acs.Client, error) {
	files, err := namedValues("--acs-key ID=FILE", uses)
	clients := map[string]acs.Client{}
	for id, file := range files {
		file, raw := strings.CutPrefix(file, "raw:")
		clients[id] = acs.Client{File: file, Raw: raw}
	}
	return clients, err
}

func addACSFlags(cmd *cobra.Command) serveOverride {
	keys := cmd.Flags().StringArray("acs-key", nil, "an ACS client's key, as `ID=FILE`; the file holds base64 (default: a key made in the state folder)")
	return func(config *server.Config) error {
		clients, err := parseACSKeys(*keys)
		if config.ACS.Keys == nil {
			config.ACS.Keys = map[string]acs.Client{}
		}
		for id, given := range clients {
			client := config.ACS.Keys[id]
			client.File, client.Raw = given.File, given.Raw
			config.ACS.Keys[id] = client
		}
		return err
	}
}

func newACSStdioCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stdio",
		Short:   "Be a Guardian on standard input and output, with Content-Length framing",
		Example: "  toolgate acs stdio --acs-key agent=agent.key",
		Args:    cobra.NoArgs,
	}
	file, addKeys := cmd.Flags().String("config", "", "the server's configuration `file`, for its acs section, policy and lock"), addACSFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		config := &server.Config{}
		if *file != "" {
			if config, err = server.ReadConfig(*file); err != nil {
				return err
			}
		}
		if err := addKeys(config); err != nil {
			return err
		}
		a.policy, a.lock = cmp.Or(a.policy, config.Policy), cmp.Or(a.lock, config.Lock)
		return a.with(func(p *pipeline.Pipeline) error {
			tracer := trace.Watch(p, notify)
			defer tracer.Close(time.Second)
			guardian, err := acs.New(p, acs.Options{Config: config.ACS, Tracer: tracer, Notify: notify})
			if err != nil {
				return err
			}
			return guardian.ServeStdio(cmd.Context(), os.Stdin, os.Stdout)
		})
	}
	return cmd
}

func newACSKeygenCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "keygen FILE",
		Short:   "Make a secret for a client and its Guardian to share, or a pair of ML-DSA-65 keys",
		Example: "  toolgate acs keygen agent.key\n  toolgate acs keygen --ml-dsa guardian.pem",
		Args:    cobra.ExactArgs(1),
	}
	mldsa := cmd.Flags().Bool("ml-dsa", false, "write an ML-DSA-65 private key to FILE, and its public key to FILE.pub")
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		files, texts := args, [][]byte{wire.GenerateSecret(), nil}
		if *mldsa {
			files = append(files, args[0]+".pub")
			if texts[0], texts[1], err = wire.GenerateMLDSA(); err != nil {
				return err
			}
		}
		for i, file := range files {
			if err := acs.CreateKeyFile(file, texts[i]); err != nil {
				return err
			}
		}
		if a.json {
			return printJSON(map[string][]string{"files": files})
		}
		_, err = fmt.Println("Wrote", terminal.Line(strings.Join(files, " and ")))
		return err
	}
	return cmd
}

// reading runs work that only reads the store.
func (a *app) reading(work func(*pipeline.Pipeline) error) error {
	p, err := a.openDry()
	if err != nil {
		return err
	}
	return errors.Join(work(p), p.Close())
}

func newACSSessionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "session ID",
		Short:   "Show a session's chain; with --json, also its Intent and its provenance summary",
		Example: "  toolgate acs session 7c9e6679-7425-40de-944b-e07fc1f90ae7 --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.reading(func(p *pipeline.Pipeline) error {
				session, err := acs.ReadContext(cmd.Context(), p.Store, args[0])
				if err != nil {
					return err
				} else if a.json {
					return printJSON(session)
				}
				fmt.Printf("agent %s, key %s, %d steps\n", terminal.Line(session.Agent), terminal.Line(session.KeyID), len(session.Entries))
				for _, e := range session.Entries {
					fmt.Printf("%s  %.12s  %s  %s\n", e.Timestamp, e.Hash, e.StepID, terminal.Line(e.StepType))
				}
				return nil
			})
		},
	}
}

func newACSAgBOMCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "agbom (FILE | --session ID)",
		Short:   "Print an agent's bill of materials as CycloneDX 1.6",
		Example: "  toolgate acs agbom --session 7c9e6679-7425-40de-944b-e07fc1f90ae7\n  toolgate acs agbom agbom.json > agent.cdx.json",
		Args:    cobra.MaximumNArgs(1),
	}
	session := cmd.Flags().String("session", "", "the `id` of the ACS session whose AgBOM is printed, with its changes applied")
	canonical := cmd.Flags().Bool("canonical", false, "print the standard's own form in place of CycloneDX")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var document rawjson.Value
		switch {
		case (len(args) == 1) == (*session != ""):
			return errors.New("name either a file or a session")
		case len(args) == 1:
			if document, err = textfile.ReadDocument(args[0]); err == nil {
				err = acs.CheckAgBOM(document)
			}
		default:
			err = a.reading(func(p *pipeline.Pipeline) (err error) {
				document, err = acs.ReadAgBOM(cmd.Context(), p.Store, *session)
				return err
			})
		}
		if err != nil {
			return err
		} else if *canonical {
			return printJSON(document)
		}
		return printJSON(agbom.CycloneDX(document))
	}
	return cmd
}
