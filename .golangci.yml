version: "2"
run:
  build-tags: [manual]
linters:
  default: standard
  enable:
    - depguard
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
    # The layers of docs/architecture.md.
    depguard:
      rules:
        data:
          files:
            - "!$test"
            - "**/{collectives,protocols}/*.go"
            - "**/internal/{arrange,choose,digest,environ,mapping,model,node,predict,profile,scaling,stats,topology,tuning,units,usage,wire}/*.go"
          list-mode: lax
          deny: [{pkg: switchpoint}, {pkg: os}, {pkg: net}, {pkg: database}]
          allow: [switchpoint/collectives, switchpoint/protocols, switchpoint/internal/launch, switchpoint/internal/model,
            switchpoint/internal/predict, switchpoint/internal/profile$, switchpoint/internal/stats, switchpoint/internal/topology,
            switchpoint/internal/tuning, switchpoint/internal/units]
        outside:
          files:
            - "!$test"
            - "**/{bench,store}/*.go"
            - "**/internal/{apply,cc,config,formats,hwloc,launch,memory,mpi,mpi/*,plot,proc,profiler,publish,races,remote,simgrid,slurm,state,textfile}/*.go"
          deny: [{pkg: switchpoint/tuner}, {pkg: switchpoint/internal/apps}, {pkg: switchpoint/internal/bundle}, {pkg: switchpoint/internal/compare},
            {pkg: switchpoint/internal/control}, {pkg: switchpoint/internal/doctor}, {pkg: switchpoint/internal/fetch}, {pkg: switchpoint/internal/hybrid},
            {pkg: switchpoint/internal/imports}, {pkg: switchpoint/internal/jobs}, {pkg: switchpoint/internal/place}, {pkg: switchpoint/internal/prolog},
            {pkg: switchpoint/internal/review}, {pkg: switchpoint/internal/sweeps}]
        tuner:
          files: ["!$test", "**/tuner/*.go"]
          deny: [{pkg: switchpoint/store}, {pkg: switchpoint/internal/mpi}, {pkg: switchpoint/internal/slurm}, {pkg: switchpoint/internal/publish}]
        work:
          files: ["!$test", "!**/cmd/switchpoint/*.go", "!**/internal/{daemon,figures,pages,report}/*.go"]
          deny: [{pkg: switchpoint/internal/daemon}, {pkg: switchpoint/internal/pages}, {pkg: switchpoint/internal/report}]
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
