# Build from the repository's root: docker build -f deploy/Dockerfile -t zerowright .
ARG BASE=debian:13-slim

FROM ${BASE} AS system
# Sandboxes see this /usr, so what is installed here is what every repository's setup and checks can use.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates curl git postgresql-client tini \
        make nodejs npm python-is-python3 python3-pip python3-venv \
    && rm -rf /var/lib/apt/lists/*

FROM system AS build
COPY deploy/requirements.txt /source/
RUN python3 -m venv /opt/zerowright \
    && /opt/zerowright/bin/pip install --no-cache-dir -r /source/requirements.txt
COPY . /source/
RUN /opt/zerowright/bin/pip install --no-cache-dir --no-deps /source

FROM system
COPY --from=build /opt/zerowright /opt/zerowright
# A link, since with the whole environment on PATH a repository's `python` would be ours.
RUN ln -s /opt/zerowright/bin/zerowright /usr/local/bin/ \
    && useradd --uid 10001 --create-home zerowright \
    && install -d -o zerowright -g zerowright -m 700 /var/lib/zerowright
ENV LANG=C.UTF-8 ZERO_HOME=/var/lib/zerowright
USER 10001
WORKDIR /var/lib/zerowright
VOLUME /var/lib/zerowright
EXPOSE 3000
# Not /readyz, which fails until the App is set up.
HEALTHCHECK --start-period=30s --timeout=5s CMD ["curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:3000/healthz"]
# A worker that dies leaves its sandboxes for PID 1 to reap.
ENTRYPOINT ["tini", "--"]
CMD ["zerowright", "serve", "--host", "0.0.0.0"]
