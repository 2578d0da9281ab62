# From the repository's root: docker build -f deploy/Dockerfile -t fdep-monitor .
FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/fdep
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY alarmbus alarmbus
COPY alarmcast alarmcast
COPY alarmsources alarmsources
COPY fdep fdep
COPY miner miner
COPY monitor monitor
RUN /opt/fdep/bin/pip install --no-cache-dir --constraint constraints.txt '.[opcua,sql]'
# Compiled for no processor in particular, so that the cache serves on every host.
RUN cd / && NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/opt/fdep/numba \
    /opt/fdep/bin/python -m fdep.compile

FROM python:3.11-slim-bookworm
COPY --from=build /opt/fdep /opt/fdep
RUN useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin fdep
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001
ENV PATH=/opt/fdep/bin:$PATH PYTHONUNBUFFERED=1 NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/tmp/numba
# Numba reads a cache only from a folder that it may also write to, and the root may be read-only.
ENTRYPOINT ["sh", "-c", "cp -r /opt/fdep/numba /tmp/; exec fdep \"$@\"", "fdep"]
CMD ["--help"]
