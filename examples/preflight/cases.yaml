kind: AiNIRMCPToolCallConformancePack
version: ainir.mcp-tool-call-conformance-pack.v1
pack_id: "example.handbook.v1.cases"
profile_id: "example.handbook.v1"
production_runtime_ready: false
pack_sha256: sha256:3b1c3889e59a40696c00ac0c71db16c9ff758a3baccf18e0e05b970c121d38b4
cases:
  - case_id: read
    category: positive
    expected_status: passed
    fixtures:
      descriptor: "descriptors/read_page.json"
      call: calls/read.json
      transport: transport.json
      host_input: hosts/read.json
  - case_id: write
    category: positive
    expected_status: passed
    fixtures:
      descriptor: "descriptors/save_page.json"
      call: calls/write.json
      transport: transport.json
      host_input: hosts/write.json
  - case_id: delete
    category: review
    expected_status: review_required
    fixtures:
      descriptor: "descriptors/delete_page.json"
      call: calls/delete.json
      transport: transport.json
      host_input: hosts/delete.json
  - case_id: escape
    category: negative
    expected_status: refused
    required_failed_checks: [resources.normalized]
    fixtures:
      descriptor: "descriptors/read_page.json"
      call: calls/escape.json
      transport: transport.json
      host_input: hosts/read.json
  - case_id: write_with_a_read_grant
    category: negative
    expected_status: refused
    required_failed_checks: [host.capabilities.exact, host.transaction.present]
    fixtures:
      descriptor: "descriptors/save_page.json"
      call: calls/write.json
      transport: transport.json
      host_input: hosts/read.json
