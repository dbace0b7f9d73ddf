version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - noctx
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - wastedassign
  settings:
    staticcheck:
      # Naming an embedded field says which of a struct's parts is meant.
      checks: [all, -QF1008]
    misspell:
      locale: UK
      mode: restricted
      ignore-rules: [color, center, finalize, license, minimize, optimize, synchronize]
  exclusions:
    presets: [comments, std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [switchpoint]
