# The paths that need a Docker engine: the tests through testcontainers, and the compose file.
name: containers

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  testcontainers:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        postgres: [14, 18]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make test
        env:
          INCDB_TEST_IMAGE: postgres:${{ matrix.postgres }}

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    env:
      INCDB_MODEL: demo
    steps:
      - uses: actions/checkout@v4
      - run: echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" > .env
      - run: echo "INCDB_TOKEN=$(openssl rand -hex 16)" >> .env
      - run: docker compose run --rm worker demo
      - run: docker compose up --detach --wait
      - name: The server answers
        run: |
          token=$(sed -n 's/^INCDB_TOKEN=//p' .env)
          curl --fail --header "Authorization: Bearer $token" 'http://127.0.0.1:8765/api/offers?kind=page&items=gin' \
            | jq --exit-status '.rows | length == 10'
      - name: The worker folds in a change
        run: |
          incdb() { docker compose exec -T worker incdb "$@"; }
          incdb sql "DELETE FROM demo_shop.transactions WHERE id <= 100"
          for _ in $(seq 60); do
            if incdb sql --format json "SELECT pending FROM status" | jq --exit-status '.[0].pending == 0'; then
              incdb verify
              exit
            fi
            sleep 1
          done
          exit 1
      - if: failure()
        run: docker compose logs
