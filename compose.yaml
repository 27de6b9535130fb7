# Untested, apart from `docker compose config`. See docs/operations.md for usage.
name: agency

x-agency: &agency
  build: .
  restart: unless-stopped
  init: true
  environment:
    DATABASE_URL: postgres://agency:${POSTGRES_PASSWORD:?put a password of letters and digits in .env}@postgres/agency
    AGENCY_BROKER_URL: redis://redis
    AGENCY_BASE_URL: ${AGENCY_BASE_URL:-http://localhost:8000}
  env_file: .env
  volumes:
    - data:/data # Holds the secret key, which the server and the worker must share.
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *agency
    command: [serve, --host, 0.0.0.0, --workers, "2"]
    ports:
      - 127.0.0.1:8000:8000
    stop_grace_period: 15s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
      interval: 15s
      start_period: 60s

  worker:
    <<: *agency
    command: [worker]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: agency
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, agency]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # No persistence: Redis only triggers work that is stored in PostgreSQL.

volumes:
  data:
  postgres:
