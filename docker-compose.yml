# PostgreSQL, a worker that keeps one model fresh, and its server at http://127.0.0.1:8765. To start:
#
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" > .env
#   echo "INCDB_TOKEN=$(openssl rand -hex 16)" >> .env
#   docker compose run --rm worker demo
#   INCDB_MODEL=demo docker compose up --detach

name: incdb

services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_DB: shop
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?choose one and put it in the file .env}
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    volumes:
      - data:/var/lib/postgresql
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that runs during the first set-up answers on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres, --dbname=shop]
      interval: 2s
      retries: 30
    restart: unless-stopped

  worker:
    build: .
    command: [watch]
    environment: &model
      INCDB_URL: postgresql://postgres@postgres/shop
      INCDB_MODEL: ${INCDB_MODEL:-incdb}
      PGPASSWORD: *password
    volumes:
      - kernels:/var/cache/incdb
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: [CMD, incdb, status, --max-lag, 5min]
      interval: 30s
    init: true
    restart: unless-stopped

  server:
    build: .
    # On every address of the container, which is published on loopback alone.
    command: [serve, --host, 0.0.0.0]
    environment:
      <<: *model
      INCDB_TOKEN: ${INCDB_TOKEN:?choose one and put it in the file .env}
      INCDB_STOREFRONT_TOKEN: ${INCDB_STOREFRONT_TOKEN:-}
    ports:
      - 127.0.0.1:${INCDB_PORT:-8765}:8765
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8765/health')"]
      interval: 10s
    init: true
    restart: unless-stopped

volumes:
  data:
  kernels:
