# What doctor suggests for a binding that fails. The first entry that fits is shown, and after it each that fits and has `also`.
# An entry fits when each of its regular expressions matches:
#   key      the profile's key
#   step     the kind of step at that key
#   got      "nothing" without a reply, "ok" for a success, or else "failed" and the HTTP status
#   problem  what went wrong
#
# No entry suggests `lacks` for a part whose loss skips a finding: a defect can look just like a part that is missing.
- problem: user cannot write
  try: a guard can be judged only on a file that Pi could change. Give it to the image's user, as with COPY --chown in a stage that
    stack.build_stage names, or waive the finding
- key: ^operations\.complete_phase@F\d$
  try: "a guess: the phase needs an artifact first. Give this binding steps that store it, with the approval last"
- key: ^operations\.artifacts
  got: nothing
  try: have complete_phase@F5 or @F6 store an artifact through tht, which works on both storages; then compare this line
- key: ^operations\.current_phase
  got: nothing
  try: read the phase from a field that is F1 or 1 for a new session, and goes past 8 when F8 is approved; if none does, also read finished
- {key: \.tool$, try: name one of the tools that Pi offers}
- {key: \.answers$, try: "give the answer as the page sends it; it is {{answer}} in the answer operation"}

- step: http
  got: failed 40[13]
  try: 'a guess: add what the backend wants under headers, such as Authorization: "Bearer ${TOKEN}"'
- {step: http, got: "failed 40[45]", try: "compare the method and the path, with any prefix, with the backend's routes"}
- {step: http, got: failed 4, try: compare the fields under json and query with those that the route reads}
- {step: http, got: failed 2, try: "compare ok with the answer; or, as a guess, the request reached another route, such as the page's"}
- step: http
  got: failed
  try: "a guess, since the route failed: a tht call behind it may need an entry under replies, or the stack a seed"
- step: run|script
  got: failed
  try: compare the words and flags with the command's --help; it runs in {{root}} unless dir says otherwise
- {step: tool, try: "compare args with the tool's parameters in the gate extension, and phase with where the tool works"}
- {step: sql, try: "compare the table and its columns with the target's migrations, which the seed operation must run"}
- {step: file, try: "give the path that the target uses in the stack; `thothcheck repro FINDING --keep` leaves one to look around in"}

- key: \.(dockerfile|build_stage)$
  try: nothing was started, since the image was not built; see the cause above, and check build_args, build_stage and platform
- {key: \.(image|platform)$, try: "nothing was started; check the image's name and platform, and that `docker pull` can get it"}
- key: ^stack\.build$
  try: give the command that builds the target in {{root}}; it has no network, so install its dependencies beforehand
- key: ^stack\.port
  try: have it listen on {{port}}, by a variable under stack.env or an argument; if it cannot, give its own port as stack.port
- key: ^stack\.ready
  try: give a path, with any prefix, that answers 2xx without calling tht; what it needs to be let in goes under headers
- {key: ^stack\.shims, try: "if the target calls it by an absolute path, set by: replace and path; if by a variable, by: variable"}
- {key: ^stack\.state, try: "list every folder where the target keeps sessions and settings, or point the target at {{data}}"}
- {key: ^stack\.storage, try: "write the file or set the variable that selects this repository, with {{db.url}} for Postgres"}
- key: ^stack
  try: the backend must listen on {{port}} and answer stack.ready with 2xx; check stack.command and stack.env, and name in stack.show
    any file of this machine that it misses
- {key: ^calls, try: give the subcommand's words as the backend passes them to tht}
- {key: ^configure, try: name one of the commands that the backend does send}
- {key: ^events, try: 'paths and conditions see each event as {"event": NAME, "id": ID, "data": DATA}'}
- {key: ^page\.wording, try: "list, under the phase's name, each label that rightly stands for it"}
- key: ^page
  try: look at the page with `thothcheck repro FINDING --keep`; if the bar shows only after some clicks, list their selectors under
    page.click
- {key: ^protected, try: "give the file's path in the stack, on file storage, for a session that has completed F6"}
- {key: ^workspaces, try: "create the named workspace under stack.files, and give that file's path with {{workspace}} in it"}
- {key: ^workflow\.allowlist, try: give a JSON path into workflow.yaml that selects the ids of the phases that a tool closes}
- key: ^workflow\.skill_claim
  try: give a regular expression for the words by which SKILL.md says that a phase closes by itself; only a hardening check needs it
- key: ^workflow\.revoke
  try: give a regular expression and a replacement that take F4 off the allowlist in workflow.yaml; only a hardening check needs them
- {key: ^workflow, try: "paths are relative to the checkout's top, as it is in the stack"}
- {key: ^cli, try: give the flag as the backend spells it}
- {key: ^batch, try: "good must be an item that tht accepts, and bad one that it refuses"}
- {key: ^docs, try: paths are relative to the checkout}
- {key: ^lint, try: "dir is the Python project in the checkout, and tests its folder of tests"}
- {key: ^replay, try: give the path as the page uses it}
- {key: ^services\.replay, try: "start the replay server on {{port}} with services.replay.command"}
- {key: ^services, try: "the service must listen on {{port}} and answer its ready path with 2xx"}
- {key: ^timeouts, try: "raise this limit, if the target is only slow"}

- also: true
  key: ^operations\.(finalize|preview|add_batch)$
  got: failed
  try: "if it needs a session that has got further, give the operation a phase: F1 to F8, or end"
- also: true
  key: ^operations\.ollama
  got: failed
  try: if the backend ensures ollama only within another request, such as the start of a session, bind that request here
- also: true
  key: ^operations\.(ping|preview|search)$
  got: failed
  try: if no route of its own makes this call, set it to null, and take it off workspaces.routes. 4.2 then hangs the call in
    start_session, if that makes it
- also: true
  key: ^operations\.unarchive$
  got: failed
  try: if an archived session can never be opened again, list unarchive under lacks, which skips one check of 3.2
- also: true
  key: ^cli\.config_flags
  try: if this route takes no workspace, take it off workspaces.routes
