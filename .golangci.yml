version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      # A terminal or buffer that cannot be written to has nowhere to hear of it.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    forbidigo:
      forbid:
        - pattern: ^rapid\.(Check|MakeCheck)$
          msg: use proptest.Check, which fixes the seed
    misspell:
      locale: UK
      mode: restricted
      ignore-rules: [serialization] # the SQL term
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [lockscope]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
