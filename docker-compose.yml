# The reference backend and Postgres, to try by hand: `make compose-up`, then open http://127.0.0.1:8080.
# There is no probe here, so Pi has no model to talk to.
#
#   BACKEND_IMAGE    an image to run in place of the reference
#   BACKEND_PORT     the port on 127.0.0.1 (8080)
#   CONTAINER_PORT   the port that the image listens on (8080)
#   NODE_IMAGE, POSTGRES_IMAGE   set by scripts/compose.sh, to the public images or their stand-ins
name: thothcheck-compose

services:
  backend:
    image: ${BACKEND_IMAGE:-thothcheck-compose-reference}
    pull_policy: never
    build:
      context: libexec/thothcheck/reference
      args:
        NODE_IMAGE: ${NODE_IMAGE:-}
    init: true
    environment:
      PORT: ${CONTAINER_PORT:-8080}
      DATABASE_URL: postgresql://thoth:thoth@postgres/thoth
      PGSSLMODE: disable
      PI_OFFLINE: "1"
      THT_HOME: /app/harness
    volumes:
      - ./docker/compose-workspace.yaml:/app/harness/workspaces/default.yaml:ro
    ports:
      - 127.0.0.1:${BACKEND_PORT:-8080}:${CONTAINER_PORT:-8080}
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:15}
    environment:
      POSTGRES_USER: thoth
      POSTGRES_PASSWORD: thoth
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, thoth]
      interval: 1s
      retries: 60
