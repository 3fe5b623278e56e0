# From the repository's root: docker build -f deploy/Dockerfile -t toolgate .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/toolgate ./cmd/toolgate && mkdir /out/state

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/toolgate /usr/local/bin/toolgate
COPY --from=build --chown=nonroot:nonroot /out/state /var/lib/toolgate
ENV TOOLGATE_HOME=/var/lib/toolgate
VOLUME /var/lib/toolgate
EXPOSE 8750
ENTRYPOINT ["/usr/local/bin/toolgate"]
CMD ["serve", "--config", "/etc/toolgate/serve.yaml", "--listen", "0.0.0.0:8750"]
