FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --path . --locked --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates chromium-headless-shell fonts-liberation tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 tabwarden \
    && install -d -o tabwarden /data
COPY --from=build /usr/local/bin/tabwarden /usr/local/bin/
USER 10001
ENV TABWARDEN_DATA_DIR=/data TABWARDEN_LISTEN=0.0.0.0:8765
VOLUME /data
EXPOSE 8765
# tini reaps the processes that a killed browser leaves.
ENTRYPOINT ["tini", "--", "tabwarden"]
CMD ["serve"]
