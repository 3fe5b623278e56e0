kind: AiNIRMCPToolCallConformancePack
version: ainir.mcp-tool-call-conformance-pack.v1
pack_id: "PROFILE_ID.cases"
profile_id: "PROFILE_ID"
production_runtime_ready: false
pack_sha256: unset
cases:
  - case_id: read_passes
    category: positive
    expected_status: passed
    fixtures:
      descriptor: "descriptors/TOOL_NAME.json"
      call: fixtures/safe_call.json
      transport: fixtures/transport.json
      host_input: fixtures/host_input.json
  - case_id: path_leaves_the_workspace
    category: negative
    expected_status: refused
    required_failed_checks: [resources.normalized]
    fixtures:
      descriptor: "descriptors/TOOL_NAME.json"
      call: fixtures/traversal_call.json
      transport: fixtures/transport.json
      host_input: fixtures/host_input.json
  - case_id: consent_denied
    category: negative
    expected_status: refused
    required_failed_checks: [host.consent.decision]
    fixtures:
      descriptor: "descriptors/TOOL_NAME.json"
      call: fixtures/safe_call.json
      transport: fixtures/transport.json
      host_input: fixtures/missing_consent_host_input.json
  - case_id: descriptor_changed
    category: mutation
    expected_status: refused
    required_failed_checks: [tool.descriptor_sha256]
    fixtures:
      descriptor: "fixtures/tampered_descriptor.json"
      call: fixtures/safe_call.json
      transport: fixtures/transport.json
      host_input: fixtures/host_input.json
