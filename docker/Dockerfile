# From the repository's root: docker build -f docker/Dockerfile -t linarite .

FROM docker.io/library/rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /source
COPY . .
RUN cargo build --release --locked && sh docker/lay-out.sh target/release/linarite /image

# To use a static binary that you have, replace this stage: --build-context files=FOLDER
FROM scratch AS files
COPY --from=build /image /

FROM scratch
COPY --from=files /usr /usr
COPY --from=files --chown=65532:65532 /writable /
USER 65532:65532
ENV PATH=/usr/local/bin LINARITE_HOST=0.0.0.0
VOLUME /data
WORKDIR /data
EXPOSE 10000 10001 10002
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["linarite", "health"]
ENTRYPOINT ["linarite"]
CMD ["azurite", "-l", "/data", "--blobHost", "0.0.0.0", "--queueHost", "0.0.0.0", "--tableHost", "0.0.0.0"]
