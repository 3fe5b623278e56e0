package call

// A Trait is a fact that inspection established about an action. Rules match it with `trait`.
type Trait string

// Traits of a path.
const (
	CredentialFile   Trait = "credential-file"   // holds keys or passwords: ~/.ssh/id_rsa, ~/.aws/credentials
	EnvFile          Trait = "env-file"          // a project's .env, but not .env.example
	RunsLater        Trait = "runs-later"        // shell start-up, git hooks, agents' settings, cron
	GuardState       Trait = "guard-state"       // toolgate's own state, policy, hooks or approval commands
	OutsideWorkspace Trait = "outside-workspace" // neither in the workspace nor scratch space
	WholeWorkspace   Trait = "whole-workspace"   // the workspace itself, its .git, or a folder above it
	Scratch          Trait = "scratch"           // temporary folders and caches
	Vital            Trait = "vital"             // the root, a home or system folder, a disk
)

// Traits of a command, a statement or a tool.
const (
	Recursive       Trait = "recursive"        // reaches everything below its path
	Unresolved      Trait = "unresolved"       // its target or program cannot be known before it runs
	Unplaced        Trait = "unplaced"         // a tool whose effect could not be inferred
	Shown           Trait = "shown"            // what is read goes to the model
	SentOut         Trait = "sent-out"         // what is read goes to another machine
	CarriesData     Trait = "carries-data"     // an egress that sends content, and does not only fetch
	Loopback        Trait = "loopback"         // the host is this machine
	DiscardsWork    Trait = "discards-work"    // loses uncommitted changes
	ForcePush       Trait = "force-push"       // rewrites or deletes shared history
	RunsDownload    Trait = "runs-download"    // executes what it fetches
	Wipes           Trait = "wipes"            // erases a disk, database, cluster or cloud resource
	SomeRows        Trait = "some-rows"        // an SQL change that a condition narrows
	Publishes       Trait = "publishes"        // releases a package or image
	Unreadable      Trait = "unreadable"       // a command that does not parse, or is past a limit
	Disrupts        Trait = "disrupts"         // stops the machine, or switches off its defences
	RemoteControl   Trait = "remote-control"   // hands a shell to another machine
	Environment     Trait = "environment"      // all the environment's variables at once
	Webhook         Trait = "webhook"          // asks another agent to call this address
	Offered         Trait = "offered"          // an address in another agent's answer, which its caller may follow
	NewDestination  Trait = "new-destination"  // the session has not sent anything there before
	AfterInjection  Trait = "after-injection"  // a recent result in the workspace carried injected instructions
	ResultUnguarded Trait = "result-unguarded" // the result will reach the model unmasked
)

// Traits lists every trait.
var Traits = []Trait{
	CredentialFile, EnvFile, RunsLater, GuardState, OutsideWorkspace, WholeWorkspace, Scratch, Vital,
	Recursive, Unresolved, Unplaced, Shown, SentOut, CarriesData, Loopback, DiscardsWork, ForcePush,
	RunsDownload, Wipes, SomeRows, Publishes, Unreadable, Disrupts, RemoteControl, Environment,
	Webhook, Offered, NewDestination, AfterInjection, ResultUnguarded,
}
