# The shared service. docs/deploying.md says how to run it.
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/headway \
    && /opt/headway/bin/pip install --no-cache-dir "/source[server]"

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home --home-dir /data --shell /usr/sbin/nologin headway \
    && install -d -o headway -g headway -m 700 /data
COPY --from=build /opt/headway /opt/headway
ENV PATH=/opt/headway/bin:$PATH \
    HEADWAY_HOME=/data \
    HEADWAY_HOST=0.0.0.0 \
    PORT=8000
# A number, so that an orchestrator can see that it is not root.
USER 10001
WORKDIR /data
# Holds the SQLite database and the secret key, unless DATABASE_URL and HEADWAY_SECRET_KEY are set.
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["headway", "serve"]
