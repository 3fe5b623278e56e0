version: "2"
run:
  timeout: 20m
  allow-serial-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocognit, gocritic, misspell, modernize, nolintlint, revive, unconvert, unparam]
  settings:
    gocognit:
      min-complexity: 30
    depguard:
      rules:
        vocabulary:
          files: ["**/call/*.go", "**/rawjson/*.go", "!$test"]
          deny:
            - {pkg: github.com/toolgate/toolgate/internal, desc: the vocabulary stands below everything else}
        provenance:
          list-mode: strict
          files: ["**/provenance/*.go", "!$test"]
          allow: [$gostd]
        below-the-pipeline:
          files: ["**/internal/{inspect,policy,judge,catalog,approval,session,snapshot,ledger,keys,store}/**", "!$test"]
          deny:
            - {pkg: github.com/toolgate/toolgate/internal/pipeline, desc: imports point down from the pipeline}
            - {pkg: github.com/toolgate/toolgate/internal/adapter, desc: imports point down from the adapters}
        pipeline:
          files: ["**/internal/pipeline/**", "!$test"]
          deny:
            - {pkg: github.com/toolgate/toolgate/internal/adapter, desc: imports point down from the adapters}
        inspectors:
          files: ["**/internal/inspect/**", "!$test"]
          deny:
            - {pkg: github.com/toolgate/toolgate/internal/policy, desc: inspectors report facts and decide nothing}
        sql:
          files: ["!**/internal/store/**", "!$test", "!**/bench/**", "!**/internal/testkit/**"]
          deny:
            - {pkg: database/sql, desc: only the store has SQL}
            - {pkg: github.com/jackc/pgx, desc: only the store has SQL}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
