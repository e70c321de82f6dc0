# The gateway alone. Give it a Redis in KVCLASS_REDIS, as docker-compose.yml does.
# It is closed: its first start takes an admin token from KVCLASS_ADMIN_TOKEN, or prints one.
FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY kvclass kvclass
COPY lua lua
RUN python -m venv /opt/kvclass && /opt/kvclass/bin/pip install --no-cache-dir .

FROM python:3.12-slim
COPY --from=build /opt/kvclass /opt/kvclass
ENV PATH=/opt/kvclass/bin:$PATH KVCLASS_LISTEN_HOST=0.0.0.0
USER 10001:10001
EXPOSE 8150
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s \
    CMD ["python", "-m", "kvclass.server.probe"]
CMD ["kvclass", "serve"]
