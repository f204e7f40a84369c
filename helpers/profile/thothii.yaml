# The built-in base for ThothII. It has never run against the real ThothII.
#
# Each binding is marked. "audit" means that the audit states it, and "assumed" that it is a guess,
# in whole or in part. `thothcheck doctor` shows which guesses are wrong for your checkout.
version: 1
name: thothii

stack:
  ready: /health # assumed
  env:
    PORT: "{{port}}" # assumed
    HOST: "{{listen}}" # assumed
    PI_PROVIDER: "{{model.provider}}" # assumed
    PI_MODEL: "{{model.id}}" # assumed
  hide: [harness/workspaces/*.yaml, harness/workspaces/*.yml, harness/config/tht.yaml, backend/data/settings.json] # assumed
  storage:
    files:
      files:
        # assumed: the default configuration's place, and every key in it
        harness/config/tht.yaml: &on-files |
          database:
            url: {{db.url|json}}
          paths:
            sessions: "{{data}}/sessions"
        harness/workspaces/thothcheck.yaml: *on-files # assumed
    postgres:
      files:
        # assumed, but for the name session_storage
        harness/config/tht.yaml: &on-postgres |
          database:
            url: {{db.url|json}}
          paths:
            sessions: "{{data}}/sessions"
          session_storage:
            url: {{db.url|json}}
        harness/workspaces/thothcheck.yaml: *on-postgres # assumed

lacks:
  pre_commit: no pre-commit command is bound # assumed; set this to null and bind lint.pre_commit

services:
  replay:
    command: [node, tools/replay/server.mjs] # audit
    env: {PORT: "{{port}}"} # assumed

replies:
  search: {call: [search, pack], stdout: '{"results":[]}'} # assumed
  ollama: {call: [ollama, ensure], stdout: '{"ok":true}'} # assumed

calls:
  ping: [db, ping] # assumed
  preview: [sql, preview] # audit
  search: [search, pack] # audit
  ollama: [ollama, ensure] # audit
  list_sessions: [session, list] # assumed
  start_session: [session, new] # assumed
  fail_session: [session, fail] # assumed

timeouts:
  ping: 10s # audit
  default: 60s # audit
  preview: 120s # audit
  search: 120s # audit

recipes:
  approve:
    basis: assumed
    run: [tht, phase, advance, --session, "{{session}}"]
    dir: harness

operations:
  create_session:
    basis: assumed
    run: [tht, session, new, "{{question}}", --json]
    dir: harness
    read: {session: $.id}
  load_session:
    basis: assumed
    run: [tht, session, show, "{{session}}", --json]
    dir: harness
  current_phase:
    basis: assumed
    run: [tht, phase, show, --session, "{{session}}", --json]
    dir: harness
    read: {phase: $.phase}
  status:
    basis: assumed
    run: [tht, session, show, "{{session}}", --json]
    dir: harness
    read: {finalized: "@.status == 'finalized'", archived: "@.archived == true || @.status == 'archived'"}
  complete_phase:
    basis: assumed
    use: approve
  complete_phase@F4:
    basis: assumed
    steps:
      - {file: "{{data}}/sessions/{{session}}/schema_linking.json", write: '{"tables":[]}'}
      - use: approve
  complete_phase@F6:
    basis: assumed
    steps:
      - {file: "{{data}}/sessions/{{session}}/cte_plan.json", write: '["totals"]'}
      - use: approve
  ledger@files:
    basis: assumed # the file's name and the type phase_reopened are the audit's
    file: "{{data}}/sessions/{{session}}/review_decisions.jsonl"
    format: jsonl
    optional: true
    read:
      entries: $[*]
      decisions: $[?@.type && !match(@.type, 'phase_.*')]
      reopenings: $[?@.type == 'phase_reopened']
  ledger@postgres:
    basis: assumed
    sql: select * from review_decisions where session_id = {{session}} order by seq
    read:
      entries: $[*]
      decisions: $[?@.type && !match(@.type, 'phase_.*')]
      reopenings: $[?@.type == 'phase_reopened']
  artifacts@files:
    basis: assumed
    file: "{{data}}/sessions/{{session}}"
    except: [review_decisions.jsonl, session_manifest.yaml, "*.tmp", "*.lock", ".*"]
    read: {names: "$[*].name", contents: "$[*].content"}
  artifacts@postgres:
    basis: assumed
    sql: select name, content from session_artifacts where session_id = {{session}}
    read: {names: "$[*].name", contents: "$[*].content"}
  reopen:
    basis: assumed # the words "phase reopen" are the audit's
    run: [tht, phase, reopen, --session, "{{session}}", --phase, "{{phase_number}}"]
    dir: harness
  add_batch:
    basis: assumed # the words "decision add-batch --doc -" are the audit's
    phase: F4
    run: [tht, decision, add-batch, --doc, "-", --session, "{{session}}"]
    dir: harness
    json: [{type: table_promoted, subject: orders}, "{{last_item}}"]
  finalize:
    basis: assumed
    phase: end
    run: [tht, session, finalize, "{{session}}"]
    dir: harness
  mark_archived:
    basis: assumed
    run: [tht, session, archive, "{{session}}"]
    dir: harness
  phase_meta:
    basis: assumed # the command is the audit's, the shape of its answer is not
    run: [tht, phase, meta, --json]
    dir: harness
    read: {ids: "$.phases[*].id", names: "$.phases[*].name"}
  workflow_meta:
    basis: assumed # the route is the audit's, the shape of its answer is not
    http: GET /workflow/meta
    read: {ids: "$.phases[*].id", names: "$.phases[*].name"}
  list_sessions:
    basis: assumed
    http: GET /sessions
    query: {workspace: "{{workspace}}"}
  ping:
    basis: assumed
    http: GET /health/dwh
    query: {workspace: "{{workspace}}"}
    ok: "!(@.ok == false)"
  preview:
    basis: assumed
    phase: F1
    http: POST /sessions/{{session}}/sql/preview
    json: {sql: select 1, workspace: "{{workspace}}"}
  search:
    basis: assumed
    http: POST /search
    json: {query: orders, workspace: "{{workspace}}"}
  ollama:
    basis: assumed # the fields ok and detail are the audit's
    http: POST /ollama/ensure
    json: {}
    ok: "@.ok == true"
    read: {detail: $.detail}
  save_setting:
    basis: assumed
    http: PUT /settings
    json: {model: "{{text}}"}
  read_setting:
    basis: assumed
    http: GET /settings
    read: {text: $.model}
  start_session:
    basis: assumed
    http: POST /sessions
    json: {question: "{{question}}", workspace: "{{workspace}}"}
    read: {session: $.id}
  resume:
    basis: assumed # the field alreadyActive is the audit's
    http: POST /sessions/{{session}}/resume
    json: {}
    read: {already_active: $.alreadyActive}
  start_runtime:
    basis: assumed
    use: resume
  events:
    basis: assumed
    http: GET /sessions/{{session}}/events
  prompt:
    basis: assumed
    http: POST /sessions/{{session}}/steer
    json: {text: Go on.}
  archive:
    basis: assumed
    http: POST /sessions/{{session}}/archive
    json: {}
  unarchive:
    basis: assumed
    http: POST /sessions/{{session}}/unarchive
    json: {}
  delete:
    basis: assumed
    http: DELETE /sessions/{{session}}
  answer:
    basis: assumed # that an answer carries its dialog's id is the audit's
    http: POST /sessions/{{session}}/response
    json: {ui_response: {id: "{{gate_id}}", choices: "{{answer}}"}}
  reviewer_select:
    basis: assumed # the audit counts four reviewer tools and names three
    phase: F1
    tool: reviewer_select
    args: {session: "{{session}}", title: "Which year?", options: [{id: this, label: This year}, {id: last, label: Last year}]}
    answers: [[this]]
  reviewer_decide:
    basis: assumed # the tool's name and advance are the audit's
    phase: F1
    tool: reviewer_decide
    args:
      session: "{{session}}"
      title: Is this right?
      advance: "{{advance}}"
      options: [{id: keep, label: Keep, decision: {type: concept_clarified, subject: revenue}}]
    answers: [[keep]]
    refusal: []
  reviewer_confirm:
    basis: assumed # the tool's name and kind are the audit's
    phase: F5
    tool: reviewer_confirm
    args: {session: "{{session}}", kind: phase, title: "Close the phase?"}
    answers: [[approve]]
  reviewer_schema_linking:
    basis: assumed # the tool's name, its phase and advance are the audit's
    phase: F4
    tool: reviewer_schema_linking
    args: {session: "{{session}}", advance: "{{advance}}", tables: [{name: orders}, {name: customers}]}
    answers: [[orders, customers]]
    refusal: []
  reviewer_memory_promote:
    basis: assumed # the tool's name and its phase are the audit's
    phase: F8
    tool: reviewer_memory_promote
    args: {session: "{{session}}"}
    answers: [[]]
  rewrite_question:
    basis: assumed # the tool's name is the audit's
    phase: F3
    tool: rewrite_question
    args: {session: "{{session}}", question: "What was last year's revenue?"}
  write_schema_linking:
    basis: assumed # the tool's name is the audit's
    phase: F4
    tool: write_schema_linking
    args: {session: "{{session}}", schema_linking: {tables: []}}
  write_cte_sql:
    basis: assumed # the tool's name is the audit's
    phase: F6
    tool: write_cte_sql
    args: {session: "{{session}}", name: totals, sql: select 1}
  write_final_sql:
    basis: assumed # the tool's name is the audit's
    phase: F7
    tool: write_final_sql
    args: {session: "{{session}}", sql: select 1}
  close_empty_phase:
    basis: assumed
    tool: reviewer_decide
    args: {session: "{{session}}", title: Nothing to decide, advance: true, options: []}
    answers: [[]]

events:
  gate: "@.data.type == 'ui_request'" # assumed
  gate_id: $.data.ui_request.id # assumed
  run_end: "@.event == 'agent_end' || @.data.type == 'agent_end' || @.data.event == 'agent_end'" # assumed

configure:
  model: set_model # audit
  thinking: set_thinking_level # assumed; the audit shortens it to set_thinking

workflow:
  file: harness/workflow.yaml # audit
  allowlist: $.phases[?@.advance == 'gate_closes'].id # assumed; the audit suggests that key and value
  revoke: {find: '(?s)(\bF4\b.*?advance:\s*)["'']?gate_closes["'']?', replace: '${1}confirm'} # assumed
  skill: harness/.pi/skills/tht-sessione/SKILL.md # audit
  skill_claim: auto-?advanc|auto-?clos # assumed

page:
  path: /?session={{session}} # assumed
  ready: "#root > *" # assumed
  click: [] # assumed; selectors to click before the bar shows
  labels: "[data-testid=phase-label]" # assumed
  wording: # assumed; the names are the audit's
    memoria: [Memory]
    riscrittura: [Rewrite, Rewriting, Question rewrite]
    schema_linking: [Schema linking]
    sintesi: [Summary, Synthesis]
    cte: [CTEs]
    sql_finale: [Final SQL]

replay:
  identity: /me # audit
  session: replay # assumed

workspaces:
  named: thothcheck # assumed
  file: harness/workspaces/{{workspace}}.yaml # assumed; the audit gives the folder's name
  routes: [start_session, list_sessions, preview] # assumed

cli:
  config_flags: [-c, --config] # assumed; -c is the audit's
  json_flag: --json # audit

batch:
  good: {type: table_promoted, subject: customers} # assumed
  bad: {type: no_such_type} # assumed

protected:
  ledger: "{{data}}/sessions/{{session}}/review_decisions.jsonl" # assumed; the name is the audit's
  manifest: "{{data}}/sessions/{{session}}/session_manifest.yaml" # assumed; the name is the audit's
  plan: "{{data}}/sessions/{{session}}/cte_plan.json" # assumed; the name is the audit's
  gate: harness/.pi/extensions/tht-gate.js # audit

docs:
  files: [CLAUDE.md, PROJECT_STATE.md] # audit
  obsolete: # assumed; the claims are the audit's
    no-database:
      pattern: '\b(no|without( an?y?)?) (database|db)\b|\b(database|db)[- ]?(free|less)\b|(\bnot|n.t|\bnever) (use|need|have|require)s? (an?|any) (database|db)\b'
      unless: 'session_storage|postgres|fall(s|ing)?[ -]?back|no longer|used to|formerly|\b(when|unless|otherwise|if|without it|by default)\b|\b(file|filesystem|local|portable) mode'
    settings-in-a-file:
      pattern: 'settings\b.*(json file|settings\.json)'
      unless: 'fall(s|ing)?[ -]?back|backup|last resort|no longer|used to|formerly|legacy|\b(only (as|for|on|after|while|during|to|an?)|when|if|unless|otherwise)\b|\b(not|never)( \w+){0,4} json|preferences|unavailable'
  describes: # assumed
    postgres-sessions:
      pattern: 'postgres.*session|session.*postgres|session_storage.*database|database.*session_storage'
    file-sessions:
      pattern: '(session|otherwise|without|unset|default|else).*(file ?system|\bfiles\b|\bdis(k|co)\b|folder|cartell|director|\w/(\W|$))|(file ?system|\bfiles\b|\bdisk\b).*(session|otherwise|without|unset|default)'

lint:
  dir: harness # audit
  tests: tests # audit
