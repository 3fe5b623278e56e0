openapi: 3.1.0
info:
  title: toolgate
  version: "1"
  description: >-
    Decisions, approvals, tools and the ledger of a toolgate server. `x-role` is the role that an
    operation needs. An admin can do what an approver can, and an approver what a viewer can.
    An agent can only have calls decided. Objects may gain members.
  license: {name: Apache-2.0, identifier: Apache-2.0}
security:
  - token: []
paths:
  /v1/openapi.json:
    get:
      operationId: describe
      summary: This description
      security: []
      responses:
        "200": {description: The description, content: {application/json: {schema: {type: object, additionalProperties: true}}}}
  /v1/me:
    get:
      operationId: me
      summary: Who is asking
      x-role: viewer
      responses:
        "200": {description: The identity, content: {application/json: {schema: {$ref: "#/components/schemas/Identity"}}}}
        default: &error {$ref: "#/components/responses/Error"}
  /v1/decisions:
    get:
      operationId: listDecisions
      summary: Decided calls with their outcomes, the newest first
      x-role: viewer
      parameters: &filters
        - {name: decision, in: query, schema: {$ref: "#/components/schemas/Verdict"}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: rule, in: query, schema: &text {type: string}, description: A rule that had a say on the call or its result}
        - {name: tool, in: query, schema: *text}
        - {name: server, in: query, schema: *text}
        - {name: caller, in: query, schema: *text}
        - {name: harness, in: query, schema: *text}
        - {name: session, in: query, schema: *text}
        - {name: workspace, in: query, schema: *text}
        - {name: attribution, in: query, schema: *text, description: From the result's stamp}
        - {name: qualifier, in: query, schema: *text, description: From the result's stamp}
        - {name: uncertainty, in: query, schema: *text, description: From the result's stamp}
        - {name: ref, in: query, schema: *text, description: The id of a held call or of another entry}
        - {name: type, in: query, schema: *text, description: "The type of entry, for /v1/ledger/entries"}
        - {name: since, in: query, schema: *text, description: "An age such as 15m or 90d, a date, or an RFC 3339 time"}
        - {name: until, in: query, schema: *text, description: As since}
        - {name: after, in: query, schema: *text, description: The previous page's `next`}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses: &page
        "200": {description: Entries, content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        default: *error
    post:
      operationId: decide
      summary: Decide a call and record the decision
      description: >-
        Run the call only on `allow` or `modify`, with the overrides applied. On `ask`, send the
        identical call again once its ticket has been answered. The caller is the credential's.
      x-role: agent
      security: [{token: []}, {certificate: []}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Call"}}}}
      responses: &decision
        "200": {description: "The decision, whatever its verdict", content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: *error
  /v1/decisions/{id}:
    get:
      operationId: story
      summary: All that belongs with an entry or a held call, the oldest first
      x-role: viewer
      parameters: &id [{name: id, in: path, required: true, schema: *text}]
      responses: *page
  /v1/stats:
    get:
      operationId: stats
      summary: Calls counted by verdict and by rule
      x-role: viewer
      parameters: *filters
      responses:
        "200": {description: The counts, content: {application/json: {schema: {$ref: "#/components/schemas/Stats"}}}}
        default: *error
  /v1/check:
    post:
      operationId: check
      summary: Judge a call without recording it or asking a model
      x-role: viewer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [call]
              properties:
                call: {$ref: "#/components/schemas/Call"}
                policy: {type: string, description: YAML to try in place of the user policy}
      responses: *decision
  /v1/approvals:
    get:
      operationId: listApprovals
      summary: Held calls, grants and standing approvals, the pending ones first
      x-role: viewer
      parameters: [{name: state, in: query, schema: {$ref: "#/components/schemas/ApprovalState"}}]
      responses:
        "200": {description: The queue, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Approval"}}}}}
        default: *error
  /v1/approvals/{id}:
    get:
      operationId: showApproval
      summary: One held call, as it will run
      x-role: viewer
      parameters: *id
      responses: &approval
        "200": {description: What stands in the queue, content: {application/json: {schema: {$ref: "#/components/schemas/Approval"}}}}
        default: *error
  /v1/approvals/{id}/approve:
    post:
      operationId: approve
      summary: Let a held call run once, when the agent retries it
      description: A token's answer never counts as a second person's (403). A call that is no longer pending gives 409.
      x-role: approver
      parameters: *id
      requestBody: &reason {content: {application/json: {schema: {type: object, properties: {reason: {type: string, maxLength: 2000}}}}}}
      responses: *approval
  /v1/approvals/{id}/deny:
    post:
      operationId: deny
      summary: Refuse a held call; the agent is told the reason
      x-role: approver
      parameters: *id
      requestBody: *reason
      responses: *approval
  /v1/approvals/{id}/revoke:
    post:
      operationId: revoke
      summary: Take back an unused answer, a grant or a standing approval
      x-role: approver
      parameters: *id
      responses: *approval
  /v1/approvals/signed:
    post:
      operationId: takeSigned
      summary: Take an answer that a checker signed with `toolgate approvals approve REQUEST-FILE --key FILE`
      x-role: approver
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [statement, signature, key], properties: {statement: *text, signature: *text, key: *text}}
      responses: *approval
  /v1/tools:
    get:
      operationId: listTools
      summary: Everything that servers have offered, with its changes
      x-role: viewer
      responses:
        "200": {description: The tools, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Tool"}}}}}
        default: *error
  /v1/tools/accept:
    post:
      operationId: acceptTool
      summary: Pin a tool's offered text
      description: The pin is that of the text that was read. If the server offers another by now, the answer is 409.
      x-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [server, tool, pin], properties: {server: *text, tool: *text, pin: *text, source: *text, kind: *text}}
      responses:
        "200": {description: The tool, content: {application/json: {schema: {$ref: "#/components/schemas/Tool"}}}}
        default: *error
  /v1/ledger:
    get:
      operationId: streams
      summary: The ledger's streams and their heads
      x-role: viewer
      responses:
        "200":
          description: The streams
          content:
            application/json:
              schema:
                type: object
                required: [entries, streams]
                properties: {entries: &count {type: integer, minimum: 0}, streams: &streams {type: array, items: {$ref: "#/components/schemas/Stream"}}}
        default: *error
  /v1/ledger/entries:
    get:
      operationId: listEntries
      summary: Entries of any type, the newest first
      x-role: viewer
      parameters: *filters
      responses: *page
  /v1/ledger/checkpoint:
    get:
      operationId: checkpoint
      summary: A signed statement of where every stream ends, to keep elsewhere
      x-role: viewer
      responses:
        "200":
          description: A file for `toolgate ledger verify --checkpoint`
          content:
            application/json:
              schema:
                type: object
                required: [time, key, root, streams, note]
                properties: {time: &time {type: string, format: date-time}, key: *text, root: *text, streams: *streams, note: *text}
        default: *error
  /v1/ledger/export:
    get:
      operationId: export
      summary: The whole ledger, for `toolgate ledger verify FILE`
      x-role: viewer
      responses:
        "200": {description: One entry a line, content: {application/jsonl: {schema: *text}}}
        default: *error
  /v1/ledger/verify:
    post:
      operationId: verify
      summary: Check that no entry was changed, removed or reordered
      x-role: viewer
      responses:
        "200": {description: "The report, also of a damaged ledger", content: {application/json: {schema: {$ref: "#/components/schemas/Verification"}}}}
        default: *error
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    certificate: {type: mutualTLS}
  responses:
    Error:
      description: >-
        400 bad input, 401 no valid credential, 403 not allowed, 404 no such thing, 409 it has changed
        meanwhile, 413 too large, 422 the rules could not finish, 503 the store cannot be reached
      content: {application/json: {schema: {type: object, required: [error], properties: {error: *text}}}}
  schemas:
    Verdict: {enum: [allow, modify, ask, deny]}
    Status: {enum: [ok, error, cancelled, timeout, unknown, not-run]}
    ToolKind: {enum: [builtin, connector, mcp, shell, file, a2a, unknown]}
    ApprovalState: {enum: [pending, approved, denied, declined, used, revoked, withdrawn, expired, granted, standing]}
    Identity:
      type: object
      required: [name, role, method]
      properties:
        name: *text
        groups: &texts {type: array, items: *text}
        role: {enum: [agent, viewer, approver, admin]}
        method: {enum: [token, certificate, oidc, link]}
    Call:
      type: object
      description: A call in the form that `toolgate check` reads.
      properties:
        tool_kind: &kind {$ref: "#/components/schemas/ToolKind"}
        tool: *text
        arguments: &object {type: object, additionalProperties: true}
        server: *text
        descriptor: *object
        cwd: *text
        workspace: *text
        session: *text
        harness: *text
    Action:
      type: object
      required: [capability]
      properties: {capability: *text, resource: *text, link: *text, host: *text, program: *text, args: *texts, traits: *texts, from: *text}
    Ruling:
      type: object
      required: [rule, decision, policy]
      properties:
        rule: *text
        decision: &verdict {$ref: "#/components/schemas/Verdict"}
        policy: {enum: [organisation, user, project, integrity]}
        reason: *text
        advice: *text
        action: {$ref: "#/components/schemas/Action"}
        approvers: *texts
        observed: &flag {type: boolean}
    Overrides:
      type: object
      description: Each rewritten argument, with the layer that wrote it.
      additionalProperties:
        type: object
        required: [value, layer]
        properties: {value: {}, layer: {enum: [deterministic, agent, composite]}}
    Decision:
      type: object
      required: [decision, rules, tool_kind, actions]
      properties:
        decision: *verdict
        reason: *text
        advice: *text
        rules: *texts
        rulings: &rulings {type: array, items: {$ref: "#/components/schemas/Ruling"}}
        observed: *verdict
        findings: &findings {type: array, items: {type: object, required: [kind], properties: {kind: *text, name: *text, pointer: *text, detail: *text}}}
        policy: {type: string, description: The digest of the policy that judged}
        entry: {type: string, description: The ledger's id}
        tool_kind: *kind
        actions: &actions {type: array, items: {$ref: "#/components/schemas/Action"}}
        overrides: &overrides {$ref: "#/components/schemas/Overrides"}
        budget: {type: object, properties: {ms: *count, bytes: *count}}
        ticket: &ticket {type: object, required: [id, expires], properties: {id: *text, expires: *time, second_person: *flag}}
        approval: &spent {type: object, required: [id, by, via], properties: {id: *text, by: *text, via: *text}}
        model: &model {type: object, properties: {model_id: *text, reasoning: *text, confidence: {type: number}}}
        snapshot: *text
        delegated: {type: array, items: *text, description: "From /v1/check: the rules that would ask the model layer"}
    Page:
      type: object
      required: [entries]
      properties:
        entries: &entries {type: array, items: {$ref: "#/components/schemas/Entry"}}
        next: {type: string, description: Pass it as `after` for the next page}
    Entry:
      type: object
      description: One line of the ledger, with secrets masked. Each type has further members of its own.
      required: [id, time, type]
      additionalProperties: true
      properties:
        id: *text
        time: *time
        type: *text
        ref: *text
        hash: *text
        decision: *verdict
        observed: *verdict
        status: {$ref: "#/components/schemas/Status"}
        rules: *texts
        rulings: *rulings
        reason: *text
        tool_kind: *kind
        server: *text
        tool: *text
        caller: *text
        groups: *texts
        host: *text
        harness: *text
        session: *text
        workspace: *text
        arguments: {}
        overrides: *overrides
        actions: *actions
        findings: *findings
        ticket: *ticket
        approval: *spent
        model: *model
        stamp: *object
        summary: *text
        detail: {}
        erased: *flag
        outcome: {$ref: "#/components/schemas/Entry"}
    Counts: {type: object, required: [allow, modify, ask, deny], properties: {allow: *count, modify: *count, ask: *count, deny: *count}}
    Stats:
      type: object
      required: [decisions, observed, rules]
      properties:
        decisions: &counts {$ref: "#/components/schemas/Counts"}
        observed: *counts
        rules: {type: array, items: {type: object, properties: {rule: *text, enforced: *counts, observed: *counts}}}
    Approval:
      type: object
      description: Saved to a file, this is the request that a checker signs.
      required: [id, state, tool, arguments]
      additionalProperties: true
      properties:
        id: *text
        state: {$ref: "#/components/schemas/ApprovalState"}
        created: *time
        expires: *time
        caller: *text
        groups: *texts
        tool_kind: *text
        server: *text
        tool: *text
        arguments: {}
        overrides: *overrides
        actions: *actions
        rulings: *rulings
        change: {type: string, description: How the tool differs from its pin}
        second_person: *flag
        answer:
          type: object
          required: [approved, by, via, at, expires]
          properties: {approved: *flag, by: *text, via: *text, reason: *text, at: *time, expires: *time, signed: *object}
        grant: *object
        standing: *object
    Tool:
      type: object
      required: [server, kind, tool, state, capabilities, pin]
      properties:
        server: *text
        source: *text
        kind: {enum: [tool, instructions, card, skill]}
        tool: *text
        state: {enum: [pinned, reviewed, changed, blocked]}
        capabilities: *texts
        pin: {type: string, description: The digest of the text that is offered now}
        reason: *text
        note: *text
        locked: *flag
        diff: {type: string, description: The unified difference from the pinned text}
    Stream:
      type: object
      required: [name, head]
      properties: {name: *text, head: &link {type: object, properties: {seq: *count, hash: *text}}, base: *link}
    Verification:
      type: object
      required: [ok, entries, streams, problems]
      properties:
        ok: *flag
        entries: *count
        streams: *count
        redacted: *count
        pruned: *count
        approvals: *count
        key: *text
        problems: {type: array, items: {type: object, required: [reason], properties: {entry: *text, line: *count, reason: *text}}}
        notes: *texts
