# Both must be of the same Debian release, since the binary links to its C library.
ARG RUST_IMAGE=rust:1.95-slim-trixie
ARG NODE_IMAGE=node:24-trixie-slim

# A release puts its own binary in the place of this stage.
FROM ${RUST_IMAGE} AS build
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends curl && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN /source/native/download /out || /source/native/compile /out

FROM ${NODE_IMAGE} AS agents
COPY native/agents /agents
RUN /agents/install /opt/agents

FROM ${NODE_IMAGE}
# Debian's archive keeps only the latest version of a package, so a pin would soon break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates curl git git-lfs passwd procps \
        g++ gcc libc6-dev make pkg-config \
        python-is-python3 python3 python3-dev python3-pip python3-venv \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* /usr/bin/*lto-dump* /usr/lib/python3*/config-*/libpython*.a \
    && useradd --uid 61234 --key UID_MAX=61234 --key GID_MAX=61234 --no-log-init --no-create-home galley
# A layer for each CLI, since a runner downloads layers side by side.
COPY --from=agents /opt/agents/node_modules/@anthropic-ai /opt/agents/node_modules/@anthropic-ai
COPY --from=agents /opt/agents/node_modules/@openai /opt/agents/node_modules/@openai
COPY --from=agents /opt/agents/bin /opt/agents/bin
COPY --from=build /out/galley /usr/local/bin/galley
ENV PATH=$PATH:/opt/agents/bin LANG=C.UTF-8 GALLEY_OWNS_TMP=1

# No USER: Galley needs root to borrow the runner's checkout, and to run agents and checks as `galley`.
# No init either: Galley handles signals, and its warden reaps what a job leaves behind.
ENTRYPOINT ["galley", "action"]
