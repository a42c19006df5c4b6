# The service on Postgres. Settings go in .env; see .env.example and docs/deploying.md.
name: headway

services:
  headway:
    build: .
    init: true
    restart: unless-stopped
    env_file:
      - path: .env
        required: false
    environment:
      DATABASE_URL: postgres://headway@postgres/headway
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in .env}
      HEADWAY_PUBLIC_URL: ${HEADWAY_PUBLIC_URL:-http://localhost:${PORT:-8000}}
      # These describe the inside of the container, whatever .env says.
      HEADWAY_HOME: /data
      HEADWAY_HOST: 0.0.0.0
      PORT: 8000
    ports:
      - ${HEADWAY_HOST:-127.0.0.1}:${PORT:-8000}:8000
    volumes:
      - state:/data
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: headway
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # By TCP, since the server that first sets the database up answers on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=headway]
      interval: 5s
      retries: 24

volumes:
  database:
  state:
