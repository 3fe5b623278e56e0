# One server and its database, on this machine's port 8750. See docs/deploy.md.
name: toolgate
services:
  toolgate:
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 20s
    ports: ["127.0.0.1:8750:8750"]
    environment:
      TOOLGATE_STORE: postgres://toolgate@postgres/toolgate?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?see docs/deploy.md}
      ADMIN_TOKEN: ${ADMIN_TOKEN:?see docs/deploy.md}
      AGENT_TOKEN: ${AGENT_TOKEN:?see docs/deploy.md}
    volumes:
      - ./serve.yaml:/etc/toolgate/serve.yaml:ro
      - ./policy:/etc/toolgate/policy:ro
      - state:/var/lib/toolgate
    depends_on:
      postgres: {condition: service_healthy}
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: toolgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deploy.md}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, toolgate]
      interval: 2s
      retries: 30
volumes:
  state:
  database:
