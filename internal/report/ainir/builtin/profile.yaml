# A read may pass, a write needs a transaction and a rollback, and a delete needs a person too.
kind: AiNIRMCPToolCallProfile
version: ainir.mcp-tool-call-profile.v1
profile_id: "toolgate.workspace.v1"
status: bundled
protocol_versions: ["2025-11-25", "2026-07-28"]
# The format fixes these nine values.
policies:
  unknown_tool: refuse
  tool_descriptions_are_evidence: false
  tool_annotations_are_evidence: false
  model_output_is_evidence: false
  ainir_executes_actions: false
  host_executes_actions: true
  raw_credentials_in_arguments: refuse
  task_execution: refuse
  consent_mode: explicit_per_call
tools:
  - name: "workspace.read_text"
    server_id: "mcp.server.workspace.reference"
    server_origin: "mcp+stdio://workspace.reference"
    authorization_audience: "mcp.server.workspace.reference"
    descriptor: "descriptors/workspace.read_text.json"
    descriptor_sha256: sha256:911b0aa70a1636e2131cce5782ac24c80c29920cc98b26382d90cb3d67fbbc44
    input_schema_sha256: sha256:28d242a2079baa544da704fcec5983a57601449595fd70d64a7f2d3b397d72bd
    effects: [effect.resource.read]
    capabilities: [cap.resource.read]
    risk_class: read_only
    decision_mode: allow
    mutating: false
    destructive: false
    idempotent: true
    transaction_required: false
    rollback_required: false
    max_arguments_bytes: 8192
    resource_bindings:
      - {pointer: /path, resource_type: workspace_path, permission: read}
    required_host_checks: [authorization_binding, explicit_consent, resource_resolution, schema_validation]
  - name: "workspace.write_text"
    server_id: "mcp.server.workspace.reference"
    server_origin: "mcp+stdio://workspace.reference"
    authorization_audience: "mcp.server.workspace.reference"
    descriptor: "descriptors/workspace.write_text.json"
    descriptor_sha256: sha256:5d4b4c8e2294ab884f84a14f9c44a94a509a510c60087811393c70a7ed91721a
    input_schema_sha256: sha256:62075c0a9dcb6f9eb43b380798d48aece96c29783a140793df616c091c28fda3
    effects: [effect.resource.write]
    capabilities: [cap.resource.write]
    risk_class: state_change
    decision_mode: allow
    mutating: true
    destructive: false
    idempotent: true
    transaction_required: true
    rollback_required: true
    max_arguments_bytes: 131072
    resource_bindings:
      - {pointer: /path, resource_type: workspace_path, permission: write}
    required_host_checks: [authorization_binding, explicit_consent, resource_resolution, schema_validation]
  - name: "workspace.delete_file"
    server_id: "mcp.server.workspace.reference"
    server_origin: "mcp+stdio://workspace.reference"
    authorization_audience: "mcp.server.workspace.reference"
    descriptor: "descriptors/workspace.delete_file.json"
    descriptor_sha256: sha256:97d28e5e2111aaad737240669e2506050a0cb625ba5d081370cda282ddfb0b76
    input_schema_sha256: sha256:28d242a2079baa544da704fcec5983a57601449595fd70d64a7f2d3b397d72bd
    effects: [effect.resource.delete]
    capabilities: [cap.resource.delete]
    risk_class: destructive
    decision_mode: review_required
    mutating: true
    destructive: true
    idempotent: false
    transaction_required: true
    rollback_required: true
    max_arguments_bytes: 8192
    resource_bindings:
      - {pointer: /path, resource_type: workspace_path, permission: delete}
    required_host_checks: [authorization_binding, explicit_consent, resource_resolution, schema_validation]
production_runtime_ready: false
profile_sha256: sha256:fb4574be3e8cbf85b7c765b9758146379e2c81b935a5037df2330a47c8476fe3
