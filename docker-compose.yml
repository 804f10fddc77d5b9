# Servers for `lockscope --backend remote`: docker compose up -d --wait
# They listen on loopback only, and hold nothing worth keeping.
name: lockscope

services:
  mysql:
    image: mysql:8.4
    command: [--max-connections=1000, --max-binlog-size=256M, --binlog-expire-logs-seconds=600]
    environment:
      MYSQL_ROOT_PASSWORD: lockscope
      MYSQL_DATABASE: lockscope
    ports: ["127.0.0.1:13306:3306"]
    healthcheck:
      # Over TCP, because the image first starts a server that has only a socket.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --password=lockscope, --silent]
      interval: 2s
      timeout: 3s
      retries: 60

  postgres:
    image: postgres:18
    command: [postgres, --max_connections=1000]
    shm_size: 256mb
    environment:
      POSTGRES_PASSWORD: lockscope
      POSTGRES_DB: lockscope
    ports: ["127.0.0.1:15432:5432"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres, --quiet]
      interval: 2s
      timeout: 3s
      retries: 60

  redis:
    image: redis:8
    command: [redis-server, --save, ""]
    ports: ["127.0.0.1:16379:6379"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      timeout: 3s
      retries: 15
