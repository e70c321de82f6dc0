# Redis and Sentinel record failovers in their configuration file, so it is written only once.
x-ha-redis: &ha-redis
  profiles: [ha]
  image: redis:7.4
  user: redis
  command:
    - sh
    - -c
    - '[ -f node.conf ] || printf "%s\n" "$$SETTINGS" "$$ROLE" > node.conf; exec redis-server node.conf $$MODE'
  healthcheck:
    test: [CMD, redis-cli, -e, ping]
    interval: 5s
    timeout: 5s
    start_period: 60s
  restart: unless-stopped

x-ha-data: &ha-data
  LC_ALL: C
  SETTINGS: |
    protected-mode no
    appendonly yes
    appendfsync always
    save ""
    maxmemory-policy noeviction
    repl-diskless-sync-delay 0

x-ha-sentinel: &ha-sentinel
  <<: *ha-redis
  environment:
    LC_ALL: C
    MODE: --sentinel
    SETTINGS: |
      sentinel monitor kvclass 172.30.150.10 6379 2
      sentinel down-after-milliseconds kvclass 5000
      sentinel failover-timeout kvclass 30000
  depends_on:
    redis-1: {condition: service_healthy}
    redis-2: {condition: service_healthy}
  healthcheck:
    test: [CMD, redis-cli, -e, -p, "26379", sentinel, ckquorum, kvclass]
    interval: 5s
    timeout: 5s
    start_period: 60s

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

  gateway: &gateway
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
    tmpfs: [/tmp]  # A restore keeps its upload there.
    cap_drop: [ALL]
    restart: unless-stopped

  # The profile ha: see docs/availability.md. Addresses are fixed, because a stopped container's
  # name does not resolve, and that stalls Sentinel just when it is needed.
  redis-1:
    <<: *ha-redis
    environment: *ha-data
    networks: {ha-store: {ipv4_address: 172.30.150.10}}
    volumes: ["redis-1:/data"]

  redis-2:
    <<: *ha-redis
    environment:
      <<: *ha-data
      ROLE: replicaof 172.30.150.10 6379
    networks: {ha-store: {ipv4_address: 172.30.150.11}}
    volumes: ["redis-2:/data"]

  sentinel-1:
    <<: *ha-sentinel
    networks: {ha-store: {ipv4_address: 172.30.150.21}}
    volumes: ["sentinel-1:/data"]

  sentinel-2:
    <<: *ha-sentinel
    networks: {ha-store: {ipv4_address: 172.30.150.22}}
    volumes: ["sentinel-2:/data"]

  sentinel-3:
    <<: *ha-sentinel
    networks: {ha-store: {ipv4_address: 172.30.150.23}}
    volumes: ["sentinel-3:/data"]

  gateway-1: &ha-gateway
    <<: *gateway
    profiles: [ha]
    environment:
      KVCLASS_REDIS: redis+sentinel://172.30.150.21:26379,172.30.150.22:26379,172.30.150.23:26379/kvclass
      KVCLASS_ADMIN_TOKEN: ${KVCLASS_ADMIN_TOKEN:-}
    ports:
      - 127.0.0.1:8151:8150
    networks: [default, ha-store]
    depends_on:
      sentinel-1: {condition: service_healthy}
      sentinel-2: {condition: service_healthy}
      sentinel-3: {condition: service_healthy}

  gateway-2:
    <<: *ha-gateway
    ports:
      - 127.0.0.1:8152:8150

networks:
  store:
    internal: true
  ha-store:
    internal: true
    ipam:
      config:
        - {subnet: 172.30.150.0/24, ip_range: 172.30.150.128/25}

volumes:
  redis-data:
  redis-1:
  redis-2:
  sentinel-1:
  sentinel-2:
  sentinel-3:
