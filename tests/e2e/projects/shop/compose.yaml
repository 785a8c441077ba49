services:
  app:
    build:
      context: .
      args: [REGISTRY, npm_config_registry]
    init: true
    environment:
      DATABASE_URL: postgres://postgres@db
    ports: ["3000:3000"]
    depends_on:
      db: { condition: service_healthy }
  db:
    image: ${REGISTRY}/postgres:17
    volumes: ["orders:/data"]
    stop_signal: SIGINT
    healthcheck:
      test: pg_isready --host 127.0.0.1
      interval: 1s
      retries: 120
volumes:
  orders:
