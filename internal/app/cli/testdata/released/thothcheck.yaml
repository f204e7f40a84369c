# A thothcheck profile, drafted by `thothcheck init` from reading the checkout's source.
# It overrides the built-in thothii base, much of which is a guess: `thothcheck init --base` prints it.
# Settle each TODO, then run `thothcheck doctor` until it finds nothing more.
extends: thothii
checkout: app

stack:
  # The image must hold the backend, tht and Pi. It is built with the checkout as its context.
  dockerfile: Dockerfile
  # TODO not found: a health route.
  # Set ready to a path that answers 2xx without calling tht. The base has /health.
  # These never reach the stack. Add any other file that names a real database or holds a key.
  hide:
    - "harness/workspaces/*.yaml"
    - "harness/workspaces/*.yml"
    - harness/config/tht.yaml
    - backend/data/settings.json

operations:
  # TODO not found: any route in backend/src/routes.
  # Every http operation keeps the base's guess.

  # TODO not found: a gate that registers tools, under .pi/extensions.
  # Every tool operation keeps the base's guess.

  # TODO not found: a pyproject.toml with a tht script.
  # The base runs tht from PATH in harness; see stack.shims.tht and lint.dir.

workflow:
  # TODO not found: workflow.yaml.
  # Set file. The base has harness/workflow.yaml.
  # TODO not found: SKILL.md under .pi/skills.
  # Set skill. The base has harness/.pi/skills/tht-sessione/SKILL.md.

# TODO not found: the replay server, tools/replay/server.mjs.
# Set services.replay.command, or say that there is none:
# lacks:
#   replay: this build has no replay server
