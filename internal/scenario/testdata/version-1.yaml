version: 1
id: format/every-step
title: every step of version 1 can be played
severity: low
about: |
  It has every verb and every key.
  A correct target passes it.
steps:
  - start: {session: a}
  - subscribe: {session: a, client: tab}
  - say: {session: a, text: "a line\nand: another"}
  - expect: {client: tab, closed: false, received: "a line", not_received: nobody said this}
  - call: {session: a, tool: reviewer_decide, answer: true}
  - expect: {session: a, phase: F1, decisions: 1, entries: 1, pis: 1}
  - call: {session: a, tools: [reviewer_select]}
  - answer: {session: a, refuse: true}
  - hold_tht: {write: 1}
  - save_setting: {awkward: syntax}
  - read_setting
  - lift
  - refuse_writes
  - save_setting: {text: refused}
  - lift
  - drop_connections
  - model_error: {session: a}
  - prompt: {session: a, text: Go on.}
  - stall: {client: tab}
  - pause_pi: {session: a}
  - end_run: {session: a}
  - pause_backend
  - list
  - lift
  - disconnect: {client: tab}
  - reconnect: {client: tab}
  - restart_pi: {session: a}
  - kill_pi: {session: a}
  - kill_backend
  - restart_backend
  - create: {session: b}
  - reach: {session: b, phase: F5}
  - kill_tht: {write: 1}
  - reopen: {session: b, phase: F2}
  - expect: {ok: false, session: b, phase: F5}
  - fail_tht: {words: [archive], skip: 0, after: true}
  - archive: {session: b}
  - expect: {ok: false}
  - together:
      - unarchive: {session: b}
      - read: {session: b}
  - noisy_stderr
  - refuse_command: {command: set_model}
  - resume: {session: b}
  - create: {session: c}
  - hold_pi
  - resume: {session: c}
  - delete: {session: c}
  - lift
  - finalize: {session: a}
  - delete: {session: b}
  - do: {operation: ping, with: {workspace: sales}}
  - expect: {ok: true, status: 200, contains: ok}
  - sigterm
  - lift
  - start: {session: d, named: true}
  - call: {session: d, tool: reviewer_schema_linking, more: 3, answer: true}
  - damage: {session: d}
  - refuse_connections
  - lift
  - list: {named: true}
  - measure
  - compare: {with: {list 2: served}}
  - expect: {tht: [session, new], workspace: sales}
  - open: {session: d}
  - type: {selector: textarea, text: Which year}
  - click: {widget: ask}
  - expect: {selector: text=Ask, shows: Ask, not_shows: Error}
  - call: {session: d, tool: reviewer_decide, phase: F2, with: {advance: true}, answer: true}
  - approve: {session: d, phase: F2}
  - expect: {session: d, decided: true, artifact: question.md, holds: year}
