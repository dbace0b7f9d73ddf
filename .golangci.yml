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
    # Each folder may import only those below it in docs/architecture.md.
    depguard:
      rules:
        sys:
          files: ["!$test", "**/internal/sys/**"]
          list-mode: lax
          deny: [{pkg: switchpoint}]
          allow: [switchpoint/internal/sys]
        data:
          files: ["!$test", "**/{collectives,protocols}/*.go", "**/internal/{tuning,fit}/**"]
          list-mode: lax
          deny: [{pkg: switchpoint}, {pkg: os}, {pkg: net}, {pkg: database}]
          allow: [switchpoint/collectives, switchpoint/protocols, switchpoint/internal/tuning, switchpoint/internal/fit,
            switchpoint/internal/sys/units]
        bench:
          files: ["!$test", "**/bench/**"]
          deny: [{pkg: switchpoint/internal/cluster}, {pkg: switchpoint/tuner}, {pkg: switchpoint/internal/mpi}, {pkg: switchpoint/store},
            {pkg: switchpoint/internal/serve}, {pkg: switchpoint/internal/site}, {pkg: switchpoint/internal/sweep},
            {pkg: switchpoint/internal/place}, {pkg: switchpoint/internal/app}, {pkg: switchpoint/internal/report},
            {pkg: switchpoint/internal/admin}]
        cluster:
          files: ["!$test", "**/internal/cluster/**"]
          deny: [{pkg: switchpoint/tuner}, {pkg: switchpoint/internal/mpi}, {pkg: switchpoint/store}, {pkg: switchpoint/internal/serve},
            {pkg: switchpoint/internal/site}, {pkg: switchpoint/internal/sweep}, {pkg: switchpoint/internal/place},
            {pkg: switchpoint/internal/app}, {pkg: switchpoint/internal/report}, {pkg: switchpoint/internal/admin}]
        tuner:
          files: ["!$test", "**/tuner/**"]
          deny: [{pkg: switchpoint/internal/mpi}, {pkg: switchpoint/store}, {pkg: switchpoint/internal/serve},
            {pkg: switchpoint/internal/site}, {pkg: switchpoint/internal/sweep}, {pkg: switchpoint/internal/place},
            {pkg: switchpoint/internal/app}, {pkg: switchpoint/internal/report}, {pkg: switchpoint/internal/admin},
            {pkg: switchpoint/internal/cluster}]
        mpi:
          files: ["!$test", "**/internal/mpi/**"]
          deny: [{pkg: switchpoint/store}, {pkg: switchpoint/internal/serve}, {pkg: switchpoint/internal/site},
            {pkg: switchpoint/internal/sweep}, {pkg: switchpoint/internal/place}, {pkg: switchpoint/internal/app},
            {pkg: switchpoint/internal/report}, {pkg: switchpoint/internal/admin}]
        store:
          files: ["!$test", "**/store/**"]
          deny: [{pkg: switchpoint/internal/serve}, {pkg: switchpoint/internal/site}, {pkg: switchpoint/internal/sweep},
            {pkg: switchpoint/internal/place}, {pkg: switchpoint/internal/app}, {pkg: switchpoint/internal/report},
            {pkg: switchpoint/internal/admin}]
        serve:
          files: ["!$test", "**/internal/serve/**"]
          deny: [{pkg: switchpoint/internal/site}, {pkg: switchpoint/internal/sweep}, {pkg: switchpoint/internal/place},
            {pkg: switchpoint/internal/app}, {pkg: switchpoint/internal/report}, {pkg: switchpoint/internal/admin}]
        site:
          files: ["!$test", "**/internal/site/**"]
          deny: [{pkg: switchpoint/internal/sweep}, {pkg: switchpoint/internal/place}, {pkg: switchpoint/internal/app},
            {pkg: switchpoint/internal/report}, {pkg: switchpoint/internal/admin}]
        sweep:
          files: ["!$test", "**/internal/sweep/**"]
          deny: [{pkg: switchpoint/internal/place}, {pkg: switchpoint/internal/app}, {pkg: switchpoint/internal/report},
            {pkg: switchpoint/internal/admin}]
        place:
          files: ["!$test", "**/internal/place/**"]
          deny: [{pkg: switchpoint/internal/app}, {pkg: switchpoint/internal/report}, {pkg: switchpoint/internal/admin}]
        app:
          files: ["!$test", "**/internal/app/**"]
          deny: [{pkg: switchpoint/internal/report}, {pkg: switchpoint/internal/admin}]
        report:
          files: ["!$test", "**/internal/report/**"]
          deny: [{pkg: switchpoint/internal/admin}]
        libraries:
          files: ["!$test", "!**/internal/mpi/*/*.go"]
          deny: [{pkg: switchpoint/internal/mpi/hydra}, {pkg: switchpoint/internal/mpi/intel}, {pkg: switchpoint/internal/mpi/mpich},
            {pkg: switchpoint/internal/mpi/openmpi}, {pkg: switchpoint/internal/mpi/ucx}]
        schedulers:
          files: ["!$test", "!**/internal/cluster/schedulers/*.go"]
          deny: [{pkg: switchpoint/internal/cluster/slurm}, {pkg: switchpoint/internal/cluster/gridengine},
            {pkg: switchpoint/internal/cluster/pbs}, {pkg: switchpoint/internal/cluster/lsf}]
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
