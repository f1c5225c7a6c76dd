version: "2"

run:
  build-tags: [libseccomp, heavy]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # Closing reports nothing that a caller could act on, except after writing
      # to a file; check that one regardless.
      exclude-functions:
        - golang.org/x/sys/unix.Close
        - syscall.Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [errcheck]
        text: '\.Close` is not checked'

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
