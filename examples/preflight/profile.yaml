# The review of a server that keeps a handbook in docs/.
kind: AiNIRMCPToolCallProfile
version: ainir.mcp-tool-call-profile.v1
profile_id: "example.handbook.v1"
status: reviewed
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
  - name: "read_page"
    server_id: "handbook"
    server_origin: "stdio://handbook-server"
    authorization_audience: "handbook"
    descriptor: "descriptors/read_page.json"
    descriptor_sha256: sha256:7719e2b4b97d152d7892787799a60de313bb44952b74bd17dd50ead8d1571de7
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
  - name: "save_page"
    server_id: "handbook"
    server_origin: "stdio://handbook-server"
    authorization_audience: "handbook"
    descriptor: "descriptors/save_page.json"
    descriptor_sha256: sha256:dc1c4a1f34cc6af0dd6560c931a1b053fe7a2238f00c952c490af90e71a56902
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
  - name: "delete_page"
    server_id: "handbook"
    server_origin: "stdio://handbook-server"
    authorization_audience: "handbook"
    descriptor: "descriptors/delete_page.json"
    descriptor_sha256: sha256:27aac0e554341050481ccae9fdbced5d08d13d2c0e29902424b58c9af5701a2a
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
profile_sha256: sha256:2e5af9033717f57131e951128911075e4a6b70c2c6e9804dc176d996ef3e55e7
