# Secrets come from `.env`, and none has a default. docs/deploy.md shows how to make it.
name: voice-connector

x-connector: &connector
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env # Any other setting goes there too.
  environment:
    PORT: "8000"
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379
    DATABASE_URL: postgresql://connector:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/connector
    CONNECTOR_TOOL_TOKEN: ${CONNECTOR_TOOL_TOKEN:?Set it in .env}
    CONNECTOR_API_KEY: ${CONNECTOR_API_KEY:?Set it in .env}
    CONNECTOR_ADMIN_PASSWORD: ${CONNECTOR_ADMIN_PASSWORD:?Set it in .env}
    CONNECTOR_SECRET_KEY: ${CONNECTOR_SECRET_KEY:?Set it in .env}
    CONNECTOR_ENCRYPTION_KEY: ${CONNECTOR_ENCRYPTION_KEY:?Set it in .env}
  volumes:
    - ./tools:/app/tools:ro
    - home:/data
  depends_on:
    redis: { condition: service_healthy }
    postgres: { condition: service_healthy }

services:
  web:
    <<: *connector
    ports: ["127.0.0.1:8000:8000"] # For a TLS proxy or a tunnel on this machine.
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client, os; web = http.client.HTTPConnection('127.0.0.1', os.environ['PORT']);
          web.request('GET', '/healthz'); assert web.getresponse().status == 200
      start_period: 30s

  worker:
    <<: *connector
    command: [connector, worker]

  redis:
    image: redis:7
    restart: unless-stopped
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?Set it in .env}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - 512mb
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 2m

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: connector
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that makes the database at first listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, connector]
      interval: 5s
      start_period: 2m

volumes:
  home:
  redis:
  postgres:
