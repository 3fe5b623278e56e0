# After editing this file or a descriptor, run: toolgate mcp rehash profile.yaml
kind: AiNIRMCPToolCallProfile
version: ainir.mcp-tool-call-profile.v1
profile_id: "PROFILE_ID"
status: reviewed
protocol_versions: ["2026-07-28"]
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
  - name: "TOOL_NAME"
    server_id: "SERVER_ID"
    server_origin: "SERVER_ORIGIN"
    authorization_audience: "AUDIENCE"
    descriptor: "descriptors/TOOL_NAME.json"
    descriptor_sha256: unset
    input_schema_sha256: unset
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
production_runtime_ready: false
profile_sha256: unset
