version: 2
project_name: lockscope

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X lockscope/ui/cli.version={{ .Version }}"]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, docker-compose.yml, docs/*.md, docs/*.png, docs/*.gif]

# CHANGELOG.md is not generated from commits.
changelog:
  disable: true
