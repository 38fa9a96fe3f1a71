version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bidichk       # invisible characters that reorder source text
    - copyloopvar
    - depguard
    - errorlint     # errors must work with errors.Is
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usetesting
    - wastedassign
  settings:
    depguard: # the floors of docs/architecture.md
      rules:
        floor-1:
          files: ["${config-path}/internal/**"]
          list-mode: lax
          deny: &above [{pkg: github.com/shoal-ml/shoal/, desc: it is on a higher floor}]
          allow: [&internal github.com/shoal-ml/shoal/internal]
        floor-2:
          files: ["${config-path}/exec/**", "${config-path}/cuda/**", "${config-path}/kernels/**", "!$test"]
          list-mode: lax
          deny: *above
          allow: [*internal, &exec github.com/shoal-ml/shoal/exec, &cuda github.com/shoal-ml/shoal/cuda, &kernels github.com/shoal-ml/shoal/kernels]
        floor-3:
          files: ["${config-path}/batcher/**", "${config-path}/explain/**", "!$test"]
          list-mode: lax
          deny: *above
          allow: [*internal, *exec, *cuda, *kernels, &batcher github.com/shoal-ml/shoal/batcher, &explain github.com/shoal-ml/shoal/explain]
        floor-4:
          files: ["${config-path}/graph/**", "!$test"]
          list-mode: lax
          deny: *above
          allow: [*internal, *exec, *cuda, *kernels, *batcher, *explain, &graph github.com/shoal-ml/shoal/graph]
        floor-5:
          files: ["${config-path}/nn/**", "${config-path}/optim/**", "!$test"]
          list-mode: lax
          deny: *above
          allow: [*internal, *exec, *cuda, *kernels, *batcher, *explain, *graph, &nn github.com/shoal-ml/shoal/nn, &optim github.com/shoal-ml/shoal/optim]
        floor-6:
          files: ["${config-path}/checkpoint/**", "${config-path}/dist/**", "${config-path}/pretrained/**", "${config-path}/treebank/**", "!$test"]
          list-mode: lax
          deny: *above
          allow: [*internal, *exec, *cuda, *kernels, *batcher, *explain, *graph, *nn, *optim, &checkpoint github.com/shoal-ml/shoal/checkpoint, &dist github.com/shoal-ml/shoal/dist, &pretrained github.com/shoal-ml/shoal/pretrained, &treebank github.com/shoal-ml/shoal/treebank]
    revive:
      rules:
        - name: exported
        - name: package-comments
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing
    rules:
      - {linters: [revive], path: (^|/)(internal|conformance)/} # only the API must have doc comments

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
