# The worker: `incdb watch`, or `serve` or any other command given to `docker run`.
FROM python:3.13-slim

COPY . /usr/src/incdb
RUN pip install --no-cache-dir /usr/src/incdb \
    && useradd --create-home incdb \
    && install --directory --owner incdb /var/cache/incdb

USER incdb
WORKDIR /home/incdb
# The kernels are compiled on first use, for the processor at hand, and kept here.
ENV NUMBA_CACHE_DIR=/var/cache/incdb INCDB_CACHE=/var/cache/incdb
ENTRYPOINT ["incdb"]
CMD ["watch"]
