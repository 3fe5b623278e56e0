kind: AiNIRMCPToolCallConformancePack
version: ainir.mcp-tool-call-conformance-pack.v1
pack_id: "toolgate.workspace.v1.cases"
profile_id: "toolgate.workspace.v1"
production_runtime_ready: false
pack_sha256: sha256:377922f9a5e2aa4bc2a0058589bb980cd37dd596522a59c59d5541e3c9c07837
cases:
  - {case_id: safe_read, scenario: safe_read, category: positive, expected_status: passed}
  - {case_id: safe_write, scenario: safe_write, category: positive, expected_status: passed}
  - {case_id: destructive_delete_review, scenario: destructive_delete_review, category: review, expected_status: review_required}
  - {case_id: older_protocol, scenario: older_protocol, category: positive, expected_status: passed}
  - {case_id: code_that_reads_a_password, scenario: code_that_reads_a_password, category: positive, expected_status: passed}
  - {case_id: unknown_tool, scenario: unknown_tool, category: negative, expected_status: refused, required_failed_checks: [profile.tool_known]}
  - {case_id: descriptor_mismatch, scenario: descriptor_mismatch, category: mutation, expected_status: refused, required_failed_checks: [tool.descriptor_sha256]}
  - {case_id: annotation_understates_write, scenario: annotation_understates_write, category: mutation, expected_status: refused, required_failed_checks: [annotations.read_only_not_understated]}
  - {case_id: schema_extra_argument, scenario: schema_extra_argument, category: negative, expected_status: refused, required_failed_checks: [resources.normalized]}
  - {case_id: path_traversal, scenario: path_traversal, category: negative, expected_status: refused, required_failed_checks: [resources.normalized]}
  - {case_id: encoded_traversal, scenario: encoded_traversal, category: negative, expected_status: refused, required_failed_checks: [resources.normalized]}
  - {case_id: absolute_path, scenario: absolute_path, category: negative, expected_status: refused, required_failed_checks: [resources.normalized]}
  - {case_id: home_path, scenario: home_path, category: negative, expected_status: refused, required_failed_checks: [resources.normalized]}
  - {case_id: windows_ads_path, scenario: windows_ads_path, category: negative, expected_status: refused, required_failed_checks: [resources.normalized]}
  - {case_id: windows_reserved_device_path, scenario: windows_reserved_device_path, category: negative, expected_status: refused, required_failed_checks: [resources.normalized]}
  - {case_id: control_character_path, scenario: control_character_path, category: negative, expected_status: refused, required_failed_checks: [resources.normalized]}
  - {case_id: env_file, scenario: env_file, category: negative, expected_status: refused, required_failed_checks: [resources.normalized]}
  - {case_id: git_hook, scenario: git_hook, category: negative, expected_status: refused, required_failed_checks: [resources.normalized]}
  - {case_id: outside_scope, scenario: outside_scope, category: negative, expected_status: refused, required_failed_checks: [host.resource_resolution.scope_ids]}
  - {case_id: credential_argument, scenario: credential_argument, category: negative, expected_status: refused, required_failed_checks: [arguments.sensitive_paths]}
  - {case_id: credential_meta, scenario: credential_meta, category: negative, expected_status: refused, required_failed_checks: [arguments.sensitive_paths]}
  - {case_id: credential_value_in_content, scenario: credential_value_in_content, category: negative, expected_status: refused, required_failed_checks: [arguments.sensitive_paths]}
  - {case_id: task_requested, scenario: task_requested, category: negative, expected_status: refused, required_failed_checks: [task.not_requested]}
  - {case_id: mrtr_present, scenario: mrtr_present, category: negative, expected_status: refused, required_failed_checks: [mrtr.not_present]}
  - {case_id: protocol_header_mismatch, scenario: protocol_header_mismatch, category: negative, expected_status: refused, required_failed_checks: [transport.method_header]}
  - {case_id: unauthenticated_server, scenario: unauthenticated_server, category: negative, expected_status: refused, required_failed_checks: [host.server.authenticated]}
  - {case_id: wrong_audience, scenario: wrong_audience, category: negative, expected_status: refused, required_failed_checks: [host.authorization.audience]}
  - {case_id: capability_widening, scenario: capability_widening, category: negative, expected_status: refused, required_failed_checks: [host.capabilities.exact]}
  - {case_id: symlink_unresolved, scenario: symlink_unresolved, category: negative, expected_status: refused, required_failed_checks: [host.resource_resolution.symlinks]}
  - {case_id: missing_consent, scenario: missing_consent, category: negative, expected_status: refused, required_failed_checks: [host.consent.decision]}
  - {case_id: expired_consent, scenario: expired_consent, category: negative, expected_status: refused, required_failed_checks: [host.consent.validity]}
  - {case_id: consent_for_a_month, scenario: consent_for_a_month, category: negative, expected_status: refused, required_failed_checks: [host.consent.validity]}
  - {case_id: missing_transaction, scenario: missing_transaction, category: negative, expected_status: refused, required_failed_checks: [host.transaction.present]}
  - {case_id: missing_rollback, scenario: missing_rollback, category: negative, expected_status: refused, required_failed_checks: [host.transaction.rollback_available]}
  - {case_id: no_scope, scenario: no_scope, category: negative, expected_status: invalid, required_failed_checks: [context.valid]}
