# Two replicas and a worker behind a TLS proxy, on PostgreSQL and S3. See docs/operations.md.
name: sfumato

x-s3-credentials: &s3-credentials
  AWS_ACCESS_KEY_ID: sfumato
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?Put S3_SECRET in .env}

x-sfumato: &sfumato
  image: sfumato
  pull_policy: never
  restart: unless-stopped
  init: true
  env_file: [{ path: sfumato.env, required: false }] # any further SFUMATO_* settings
  environment:
    <<: *s3-credentials
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_ALLOW_HTTP: "true"
    SFUMATO_API_KEY: ${SFUMATO_API_KEY:?Put SFUMATO_API_KEY in .env}
    SFUMATO_PUBLIC_URL: https://${DOMAIN:-localhost}
    SFUMATO_BLOB_URL: s3://sfumato/blobs
    SFUMATO_DATABASE_URL: postgresql://sfumato:${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}@postgres/sfumato
  depends_on:
    postgres: { condition: service_healthy }
    s3: { condition: service_healthy }
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  proxy:
    image: caddy:2.11
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN:-localhost}
    ports: ["${LISTEN:-127.0.0.1}:80:80", "${LISTEN:-127.0.0.1}:443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    depends_on:
      api: { condition: service_healthy }

  api:
    <<: *sfumato
    command: [serve, --no-worker, --host, 0.0.0.0]
    stop_grace_period: 310s # SFUMATO_SHUTDOWN_TIMEOUT_S and a little
    deploy:
      replicas: 2
      resources:
        limits: { cpus: "2", memory: 6G }

  worker:
    <<: *sfumato
    command: [worker]
    healthcheck: { disable: true } # the image's check asks a port, and a worker has none
    deploy:
      resources:
        limits: { cpus: "2", memory: 10G } # above SFUMATO_JOB_MEMORY_MB, so only the job fails

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: sfumato
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sfumato]
      interval: 5s
      start_period: 60s

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for credentials, so the others stay inside the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
      -master.peers=none -master.volumeSizeLimitMB=1024 -volume.max=0
      -s3 -s3.ip.bind=0.0.0.0 -s3.iam=false -s3.port.iceberg=0
    environment: *s3-credentials
    volumes: ["blobs:/data"]
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s

volumes:
  blobs:
  certificates:
  database:
