# The reviewer's whole journey, written by `thothcheck init`. It is yours to change: add what your workflow needs in each phase.
# The steps on a widget, and the answers in the page, begin to count once the profile sets page.widgets and page.answers.
version: 1
id: journey/question-to-sql
title: a reviewer takes a question through all eight phases, and what was approved is stored and shown
severity: high
steps:
  - start: {session: a}
  - open: {session: a}
  - say: {session: a, text: Let us clarify the question.}
  - expect: {widget: transcript, shows: Let us clarify the question.}

  # F1. The page is reloaded while its dialog waits.
  - call: {session: a, tool: reviewer_decide}
  - open: {session: a}
  - answer: {session: a}
  - expect: {session: a, decided: true}
  - approve: {session: a, phase: F1}

  - approve: {session: a, phase: F2}

  - call: {session: a, tool: rewrite_question, text: What was the net revenue of each shop in 2031, answer: true}
  - expect: {session: a, holds: What was the net revenue of each shop in 2031}
  - approve: {session: a, phase: F3}

  - call: {session: a, tool: reviewer_schema_linking, with: {advance: true}, answer: true}
  - expect: {session: a, decided: true}
  - approve: {session: a, phase: F4}

  # Half way, the backend is killed and the reviewer comes back.
  - restart_backend
  - start: {session: a}
  - expect: {ok: true}
  - open: {session: a}
  - expect: {session: a, phase: F5, holds: What was the net revenue of each shop in 2031}
  - expect: {widget: documents, shows: What was the net revenue of each shop in 2031}
  - approve: {session: a, phase: F5}

  - call: {session: a, tool: write_cte_sql, text: select 2031 as year_of_the_cte, answer: true}
  - approve: {session: a, phase: F6}

  - call: {session: a, tool: write_final_sql, text: select 4242 as Net_Revenue, answer: true}
  - approve: {session: a, phase: F7}

  - call: {session: a, tool: reviewer_memory_promote, with: {advance: true}, answer: true}
  - expect: {session: a, phase: end}
  - expect: {session: a, holds: select 2031 as year_of_the_cte}
  - expect: {session: a, holds: select 4242 as Net_Revenue}
  - open: {session: a}
  - expect: {widget: documents, shows: select 4242 as Net_Revenue}
