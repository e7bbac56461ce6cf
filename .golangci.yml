version: "2"
linters:
  default: standard
  exclusions:
    generated: disable
  settings:
    errcheck:
      # Printing to a terminal or into memory.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
