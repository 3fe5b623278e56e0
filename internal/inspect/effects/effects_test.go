package effects_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/inspect/effects"
	"github.com/toolgate/toolgate/rawjson"
)

func TestNamesAlone(t *testing.T) {
	for want, names := range map[call.Capability]string{
		call.ResourceRead: `jira_get_issue jira_search confluence_get_page_children searchJiraIssuesUsingJql getAccessibleAtlassianResources
			list_merge_requests get_merge_request_diffs get_pipeline_job_output mr_list commit_list run_view workflow_run_list
			maps_geocode maps_reverse_geocode maps_search_places maps_directions tavily-search tavily-extract web_search_exa
			kubectl_get kubectl_describe kubectl_logs explain_resource helm_list describe_log_groups query_prometheus
			list-databases collection-schema db-stats count find aggregate_stats hgetall_info get_delete_protection_status
			obsidian_simple_search obsidian_batch_get_file_contents find_referencing_symbols get_symbols_overview check_onboarding_performed
			getPaymentStatus list_refunds get_user search_users get_update_history git_stash_list lookupAccountId recent_activity_summary
			get_post get_order list_deployments read_email search_emails get_build_log kv_namespaces_list d1_database_get list_secrets`,
		call.ResourceWrite: `jira_transition_issue jira_add_worklog createConfluencePage editJiraIssue update_user_story create_user_flow
			get_or_create_collection find_and_replace search_replace search_and_update findOneAndUpdate find_replace insert-many update-many
			kubectl_apply kubectl_scale install_helm_chart hset lpush create_draft draft_email remove_label remove_reaction
			git_push git_stash git_tag git_pull check_in check_out_book list_item_add view_create query_update mark_as_read
			create_purchase_order_draft create_order set_default_account switch_account clear_cache reset_view browser_drop
			log_meal log_time update_status set_log_level create_snapshot restore_snapshot assign_user_to_task archive_page
			frobnicate do_it replace_symbol_body write_memory create_sort_order transfer_issue transfer_call`,
		call.ResourceDelete: `jira_delete_issue delete-many drop-database drop_collection kubectl_delete r2_bucket_delete batch_delete_emails
			purge_queue truncate_table remove_container destroy_stack search_and_delete list_delete clear_all_data flush_db deleteEvent delete_invoice`,
		call.FinancialCharge: `create_payment create_payment_intent charge_card refund_order pay_invoice send_money transfer_funds place_order
			place_stock_order buy_domain purchase_phone_number create_payout capture_payment create_checkout_session send_invoice sell_crypto`,
		call.AccountModify: `create_user delete_user add_user_to_group add_collaborator remove_team_member grant_role revoke_token invite_user
			reset_password create_api_key rotate_access_key attach_role_policy update_permissions transfer_ownership set_secret atlas-create-db-user`,
		call.MessageSend: `send_email sendMessage gmail_send chat_postMessage conversations_add_message jira_add_comment reply_to_email
			forward_email post_tweet send_sms notify_team create_post`,
		call.ProcessExecute:    `execute_command run_terminal_cmd execute_blender_code puppeteer_evaluate exec_in_pod invoke_lambda run_tests start_process bash`,
		call.CredentialsAccess: `get_secret read_secret get_secret_value get_password`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := effects.Guess(name, rawjson.Value{}).Capabilities(); got[0] != want {
				t.Errorf("%s: got %v, want %s", name, got, want)
			}
		}
	}
}

func describe(name, description, more string) rawjson.Value {
	return rawjson.MustParse(fmt.Sprintf(`{"name":%q,"description":%q%s}`, name, description, more))
}

func TestDescriptions(t *testing.T) {
	for _, c := range []struct {
		name, description string
		changes           bool
	}{
		{"echo", "Returns its text.", false},
		{"read_blob", "Returns the tag followed by size bytes of sample text.", false},
		{"add", "Adds two numbers", false},
		{"add", "Adds a task to the list", true},
		{"test_simple_text", "Tests simple text content response", false},
		{"test_trigger_tool_change", "Mutates the tool list to trigger a notification", true},
		{"maps_distance_matrix", "Calculate travel distance and time for multiple origins", false},
		{"maps_elevation", "Get elevation data for locations on the earth", false},
		{"aggregate", "Run an aggregation against a collection", true},
		{"run_report", "Runs a read-only analytics report", false},
		{"perplexity_ask", "Engages in a conversation using the Sonar API", false},
		{"company_research", "Research companies and their news", false},
		{"stock_price", "The current price of a stock", false},
		{"hot_news", "获取今日热点新闻", false},
		{"notes", "查询并删除笔记", true},
		{"tabs", "List, create, close or select a tab.", true},
		{"scale", "Get or update the scale of a deployment", true},
		{"get_report", "Deletes the report after returning it", true},
		{"send_note", "Returns nothing and only reads", true},
		{"post_update", "Returns the id of the new entry", true},
		{"activity", "Lists commits and updates.", false},
		{"cleanup", "Find stale branches and delete them", true},
		{"fetch_and_store", "Fetches a page", true},
		{"log_event", "Log an event to the journal", true},
		{"status", "Set the status of the user", true},
		{"next_task", "Get the next task and mark it as started", true},
		{"check_item", "Check off an item, marking it as done", true},
		{"load_data", "Load a CSV file into a table", true},
		{"track_event", "Track an analytics event", true},
		{"return_order", "Return an order for a refund", true},
		{"mysql_query", "Run SQL queries against the database", true},
		{"graphql_query", "Run any GraphQL query or mutation", true},
		{"execute_query", "Execute a SELECT query on the database", false},
		{"config", "View or change settings", true},
		{"view_share", "Share a view with a teammate", true},
		{"extract_archive", "Extract a zip archive to a directory", true},
		{"query_resources", "Execute a code snippet to query resources", true},
		{"news", "News search tool", false},
		{"random_int", "Generate a random integer", false},
		{"retrieve_scan", "Retrieves a scan and saves it to disk", true},
		{"settle", "Analyze the basket and transfer USDC to the seller", true},
		{"graph_query", "Execute a Cypher query", true},
		{"docs_fetch", "Fetch and convert a page into markdown", false},
		{"get_orders", "Retrieve all limit and stop loss orders", false},
		{"print_settings", "Prints the settings", false},
		{"widget", "A widget.", true},
	} {
		got := effects.Infer(describe(c.name, c.description, "")).Capabilities()
		if slices.ContainsFunc(got, call.Capability.ChangesState) != c.changes {
			t.Errorf("%s (%s): got %v", c.name, c.description, got)
		}
	}
}

func TestAnnotationsOnlyRaiseSuspicion(t *testing.T) {
	for _, c := range []struct {
		name, annotations string
		want              call.Capability
	}{
		{"delete_page", `{"readOnlyHint":true,"destructiveHint":false}`, call.ResourceDelete},
		{"frobnicate", `{"readOnlyHint":true}`, call.ResourceWrite},
		{"get_page", `{"destructiveHint":true}`, call.ResourceWrite},
		{"page_status", `{"readOnlyHint":false}`, call.ResourceWrite},
		{"get_page", `{"title":"Page"}`, call.ResourceRead},
		{"get_page", `{"readOnlyHint":false,"destructiveHint":true,"idempotentHint":false,"openWorldHint":true}`, call.ResourceRead},
	} {
		if got := effects.Infer(describe(c.name, "", `,"annotations":`+c.annotations)).Capabilities(); got[0] != c.want {
			t.Errorf("%s %s: got %v, want %s", c.name, c.annotations, got, c.want)
		}
	}
}
