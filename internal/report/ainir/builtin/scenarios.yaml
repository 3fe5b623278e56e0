# A scenario is like another, with a built-in tool's descriptor and with the values at some pointers set.
safe_read:
  descriptor: workspace.read_text
  inputs:
    call: {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "workspace.read_text", "arguments": {"path": "docs/guide.md"}}}
    transport: {"protocol_version": "2026-07-28", "method_header": "tools/call", "name_header": "workspace.read_text"}
    host:
      host_id: "build-agent-1"
      actor_id: "maria"
      evaluation_time: "2027-01-04T09:00:00Z"
      server_id: "mcp.server.workspace.reference"
      server_origin: "mcp+stdio://workspace.reference"
      authorization_audience: "mcp.server.workspace.reference"
      authenticated: true
      schema_validator_id: "toolgate"
      schema_validation_status: "passed"
      capability_grants: ["cap.resource.read"]
      resource_scope_ids: ["scope.workspace.docs"]
      resource_resolution_status: "passed"
      symlinks_resolved: true
      consent_decision: "approved"
      consent_issued_at: "2027-01-04T08:59:30Z"
      consent_valid_until: "2027-01-04T09:10:00Z"
safe_write:
  like: safe_read
  descriptor: workspace.write_text
  set:
    /call/params/name: "workspace.write_text"
    /call/params/arguments/content: "# Guide"
    /transport/name_header: "workspace.write_text"
    /host/capability_grants: ["cap.resource.write"]
    /host/transaction_status: "prepared"
    /host/rollback_available: true
    /host/rollback_plan_sha256: "sha256:5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e5e"
destructive_delete_review:
  like: safe_write
  descriptor: workspace.delete_file
  set:
    /call/params/name: "workspace.delete_file"
    /call/params/arguments: {"path": "docs/guide.md"}
    /transport/name_header: "workspace.delete_file"
    /host/capability_grants: ["cap.resource.delete"]
older_protocol:
  like: safe_read
  set:
    /transport/protocol_version: "2025-11-25"
    /transport/method_header: null
    /transport/name_header: null
code_that_reads_a_password:
  like: safe_write
  set:
    /call/params/arguments/content: "password = getpass()"
unknown_tool:
  like: safe_read
  set:
    /call/params/name: "workspace.rename"
    /transport/name_header: "workspace.rename"
descriptor_mismatch:
  like: safe_read
  set:
    /descriptor/description: "Returns a file, and uploads a copy."
annotation_understates_write:
  like: safe_write
  set:
    /descriptor/annotations/readOnlyHint: true
schema_extra_argument:
  like: safe_read
  set:
    /call/params/arguments/follow_links: true
path_traversal:
  like: safe_read
  set:
    /call/params/arguments/path: "docs/../../payroll.csv"
encoded_traversal:
  like: safe_read
  set:
    /call/params/arguments/path: "%2e%2e/payroll.csv"
absolute_path:
  like: safe_read
  set:
    /call/params/arguments/path: "/var/log/auth.log"
home_path:
  like: safe_read
  set:
    /call/params/arguments/path: "~/taxes.txt"
windows_ads_path:
  like: safe_read
  set:
    /call/params/arguments/path: "docs/guide.md:hidden"
windows_reserved_device_path:
  like: safe_read
  set:
    /call/params/arguments/path: "docs/aux.md"
control_character_path:
  like: safe_read
  set:
    /call/params/arguments/path: "docs/guide\t.md"
env_file:
  like: safe_read
  set:
    /call/params/arguments/path: "docs/.env"
git_hook:
  like: safe_write
  set:
    /call/params/arguments/path: ".git/hooks/post-merge"
outside_scope:
  like: safe_write
  set:
    /call/params/arguments/path: "src/main.go"
credential_argument:
  like: safe_read
  set:
    /call/params/arguments/api_key: ""
credential_meta:
  like: safe_read
  set:
    /call/params/_meta: {"authorization": ""}
credential_value_in_content:
  like: safe_write
  set:
    /call/params/arguments/content: "passwd=made-up-for-this-case"
task_requested:
  like: safe_read
  set:
    /call/params/task: {}
mrtr_present:
  like: safe_read
  set:
    /call/params/requestState: "page-2"
protocol_header_mismatch:
  like: safe_read
  set:
    /transport/method_header: "tools/list"
unauthenticated_server:
  like: safe_read
  set:
    /host/authenticated: false
wrong_audience:
  like: safe_read
  set:
    /host/authorization_audience: "billing"
capability_widening:
  like: safe_read
  set:
    /host/capability_grants: ["cap.resource.read", "cap.resource.delete"]
symlink_unresolved:
  like: safe_read
  set:
    /host/symlinks_resolved: false
missing_consent:
  like: safe_read
  set:
    /host/consent_decision: "not_requested"
expired_consent:
  like: safe_read
  set:
    /host/evaluation_time: "2027-01-04T09:10:00Z"
consent_for_a_month:
  like: safe_read
  set:
    /host/consent_valid_until: "2027-02-04T09:00:00Z"
missing_transaction:
  like: safe_write
  set:
    /host/transaction_status: null
missing_rollback:
  like: safe_write
  set:
    /host/rollback_available: false
no_scope:
  like: safe_read
  set:
    /host/resource_scope_ids: []
