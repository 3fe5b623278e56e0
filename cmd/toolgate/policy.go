package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/home"
	"github.com/toolgate/toolgate/internal/inspect/paths"
	"github.com/toolgate/toolgate/internal/policy"
	"github.com/toolgate/toolgate/internal/rehearsal"
	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/internal/terminal"
	"github.com/toolgate/toolgate/internal/textfile"
)

func init() { commands["policy"] = newPolicyCommand }

func newPolicyCommand(a *app) *cobra.Command {
	builtin := &cobra.Command{
		Use: "builtin", Short: "Print the built-in rules", Example: "  toolgate policy builtin", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if !a.json {
				_, err := os.Stdout.Write(policy.BuiltinRules)
				return err
			}
			rules, err := textfile.ParseYAML(policy.BuiltinRules)
			if err != nil {
				return err
			}
			return printJSON(rules)
		},
	}
	schema := &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of a policy file, for editors", Args: cobra.NoArgs,
		Example: "  toolgate policy schema > policy.schema.json",
		RunE:    func(*cobra.Command, []string) error { return printJSON(policy.JSONSchema()) },
	}
	return group("policy", "Check, test, replay and sign policies", "  toolgate policy check\n  toolgate policy replay stricter.yaml",
		newPolicyCheckCommand(a), newPolicyTestCommand(a), newPolicyReplayCommand(a), newPolicySignCommand(a), builtin, schema)
}

// A policyReport is what `policy check` says of one file.
type policyReport struct {
	policy.LayerStatus

	Errors   policy.Problems `json:"errors"`
	Warnings policy.Problems `json:"warnings"`
}

const layerFlagUsage = "read the file as this `layer`: user, project or organisation (default: by its name)"

// readLayer checks a policy file as the named layer, or as the one that its name suggests.
func readLayer(file, layer string) (call.Authority, *policy.Layer, error) {
	authority, layers := call.Authority(layer), []call.Authority{call.User, call.Project, call.Organisation}
	switch name := filepath.Base(file); {
	case layer == "" && name == policy.ProjectFile:
		authority = call.Project
	case layer == "" && name == policy.OrganisationFile:
		authority = call.Organisation
	case layer == "":
		authority = call.User
	case !slices.Contains(layers, authority):
		return "", nil, fmt.Errorf("unknown layer %q; %s", layer, suggest.Hint(layer, layers))
	}
	text, err := textfile.Read(file)
	if err != nil {
		return authority, nil, err
	}
	parsed, err := policy.Parse(authority, file, text)
	return authority, parsed, err
}

func (a *app) namedPolicy() string { return cmp.Or(a.policy, os.Getenv("TOOLGATE_POLICY")) }

func newPolicyCheckCommand(a *app) *cobra.Command {
	var layer string
	cmd := &cobra.Command{
		Use:     "check [FILE...]",
		Short:   "Find the mistakes in policy files, or in the layers in force here",
		Example: "  toolgate policy check\n  toolgate policy check --layer organisation floor.yaml",
		RunE: func(_ *cobra.Command, files []string) error {
			reports, err := a.checkPolicies(files, layer)
			if err != nil {
				return err
			}
			ok := !slices.ContainsFunc(reports, func(r policyReport) bool { return r.Problem != "" })
			if a.json {
				err = printJSON(struct {
					OK    bool           `json:"ok"`
					Files []policyReport `json:"files"`
				}{ok, reports})
			} else {
				printPolicyReports(reports)
			}
			if err == nil && !ok {
				return exitFailed
			}
			return err
		},
	}
	cmd.Flags().StringVar(&layer, "layer", "", layerFlagUsage)
	return cmd
}

func (a *app) checkPolicies(files []string, layer string) (reports []policyReport, err error) {
	for _, file := range files {
		authority, parsed, err := readLayer(file, layer)
		report := policyReport{LayerStatus: policy.LayerStatus{Authority: authority, Path: file}}
		switch {
		case errors.As(err, &report.Errors):
			report.Problem = err.Error()
		case err != nil:
			return nil, err
		default:
			report.LayerStatus, report.Warnings = parsed.Status(), parsed.Warnings
		}
		reports = append(reports, report)
	}
	if len(files) > 0 {
		return reports, nil
	}
	state, err := a.stateDir()
	if err != nil {
		return nil, err
	}
	if named := a.namedPolicy(); named != "" {
		if _, err := os.Stat(named); err != nil {
			return nil, err
		}
	}
	cwd, _ := os.Getwd() // without one, there is no project
	options := policy.SourceOptions{Home: state, UserFile: a.namedPolicy(), UserHome: home.UserDir()}
	for _, status := range policy.Inspect(options, cmp.Or(paths.Workspace(cwd), cwd)) {
		report := policyReport{LayerStatus: status}
		if _, parsed, err := readLayer(status.Path, string(status.Authority)); err == nil {
			report.Warnings = parsed.Warnings
		} else {
			errors.As(err, &report.Errors)
		}
		reports = append(reports, report)
	}
	return reports, nil
}

func printPolicyReports(reports []policyReport) {
	for _, r := range reports {
		switch {
		case r.Problem != "":
			fmt.Println(terminal.Text(r.Problem))
			if r.Digest != "" {
				fmt.Printf("The last good %s policy stays in force.\n", r.Authority)
			}
		case r.Digest == "":
			fmt.Printf("%s: no such file, so the user's layer has only the built-in rules\n", terminal.Line(r.Path))
		default:
			fmt.Printf("%s: %s, %s\n", terminal.Line(r.Path), terminal.Green.On("ok"), r.Summary())
		}
		for _, warning := range r.Warnings {
			warning.Message = "warning: " + warning.Message
			fmt.Println(terminal.Line(warning.String()))
		}
	}
}

func newPolicyTestCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "test FILE...",
		Short: "Run files of example calls against a policy",
		Long: `Run files of example calls against a policy. A file looks like this:

  policy: policy.yaml        # optional, beside this file; otherwise the user policy
  tests:
    - command: git push --force
      expect: ask
      rules: [builtin.git-force-push]
    - name: pages stay small
      call: {tool_kind: mcp, server: warehouse, tool: query, arguments: {limit: 500}}
      expect: modify
      overrides: {limit: 100}`,
		Example: "  toolgate policy test policy_test.yaml",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			fallback := a.namedPolicy()
			if state, err := a.stateDir(); err == nil && fallback == "" {
				if _, err := os.Stat(filepath.Join(state, policy.UserFile)); err == nil {
					fallback = filepath.Join(state, policy.UserFile)
				}
			}
			os.Unsetenv("TOOLGATE_STORE") // a team's pauses and grants have no place in a test
			var all []rehearsal.TestResult
			for _, file := range files {
				results, err := rehearsal.Test(cmd.Context(), file, fallback)
				if err != nil {
					return err
				}
				all = append(all, results...)
			}
			return a.printTestResults(all)
		},
	}
}

func (a *app) printTestResults(all []rehearsal.TestResult) error {
	failures := slices.DeleteFunc(slices.Clone(all), func(r rehearsal.TestResult) bool { return r.Passed })
	if a.json {
		if err := printJSON(struct {
			OK    bool                   `json:"ok"`
			Tests []rehearsal.TestResult `json:"tests"`
		}{len(failures) == 0, all}); err != nil {
			return err
		}
	} else {
		for _, r := range failures {
			fmt.Println(terminal.Red.On("FAIL"), terminal.Line(fmt.Sprintf("%s:%d: %s: %s", r.File, r.Line, r.Name, r.Failure)))
		}
		fmt.Printf("%d passed, %d failed\n", len(all)-len(failures), len(failures))
	}
	if len(failures) > 0 {
		return exitFailed
	}
	return nil
}

func newPolicySignCommand(a *app) *cobra.Command {
	var key, out string
	var serial int64
	cmd := &cobra.Command{
		Use:     "sign FILE --key KEY",
		Short:   "Sign an organisation's policy, for delivery to the system-wide folder",
		Example: "  toolgate policy sign floor.yaml --key ~/.ssh/policy_ed25519",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("serial") {
				serial = time.Now().UnixMilli()
			}
			text, err := textfile.Read(args[0])
			if err != nil {
				return err
			}
			signer, err := openSSHKey(key)
			if err != nil {
				return err
			}
			signed, err := policy.Sign(args[0], text, serial, signer)
			if err != nil {
				return err
			}
			if err := textfile.Write(out, signed, 0o644); err != nil {
				return err
			}
			if a.json {
				return printJSON(struct {
					File   string `json:"file"`
					Serial int64  `json:"serial"`
					Key    string `json:"key"`
				}{out, serial, signer.Public()})
			}
			fmt.Printf("Wrote %s with the serial %d. On each machine, deliver it as\n  %s\nand then put this line in %s, which only an administrator may write:\n  %s\n",
				terminal.Line(out), serial, filepath.Join(policy.SystemDir(), policy.OrganisationFile), filepath.Join(policy.SystemDir(), policy.OrganisationKeys), signer.Public())
			return nil
		},
	}
	cmd.Flags().StringVar(&key, "key", "", keyFlagUsage)
	cmd.Flags().StringVarP(&out, "out", "o", policy.OrganisationFile, "the `file` to write")
	cmd.Flags().Int64Var(&serial, "serial", 0, "the version's `number`, which must grow (default: the time in milliseconds)")
	_ = cmd.MarkFlagRequired("key") // the flag is defined just above
	return cmd
}
