services:
  redis:
    image: redis:7.4
    user: redis
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --save
      - ""
      - --maxmemory-policy
      - noeviction
    environment:
      LC_ALL: C
    volumes:
      - redis-data:/data
    networks: [store]
    healthcheck:
      # -e makes an error reply, such as LOADING, a failure.
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      timeout: 5s
      start_period: 60s
    restart: unless-stopped

  gateway:
    build: .
    command: [kvclass, serve, --host, 0.0.0.0]
    environment:
      KVCLASS_REDIS: redis://redis:6379
      # If this is not set, the first start prints a token: docker compose logs gateway
      KVCLASS_ADMIN_TOKEN: ${KVCLASS_ADMIN_TOKEN:-}
    # On loopback only, since without TLS tokens are not encrypted. See docs/tls.md.
    ports:
      - 127.0.0.1:8150:8150
    networks: [default, store]
    depends_on:
      redis:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -m, kvclass.server.probe]
      interval: 5s
      timeout: 5s
      start_period: 60s
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped

networks:
  store:
    internal: true

volumes:
  redis-data:
