version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # Closing what was only read, or is being abandoned, has nothing to report.
        - (*github.com/jackc/pgx/v5.Conn).Close
        - (*github.com/jackc/pgx/v5/pgconn.PgConn).Close
        - (*os.Root).Close
        # These return a fault that is already recorded, so that it can be given a hint.
        - (*github.com/penstock-sql/penstock/generator/project.reader).refuse
        - (*github.com/penstock-sql/penstock/generator/diag.Error).WithHint
    exhaustive:
      default-signifies-exhaustive: true
      ignore-types: pg_query_go # enumerations with hundreds of members
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [errcheck]
        source: ^\s*defer (\S+\.Close|os\.RemoveAll)\(

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/penstock-sql/penstock

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
