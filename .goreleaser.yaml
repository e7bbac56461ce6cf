# scripts/release.sh makes the completions, THIRD-PARTY-LICENSES and the library, and then runs this.
version: 2
project_name: darknet
snapshot:
  version_template: "{{ .Env.VERSION }}-snapshot.{{ .ShortCommit }}"
builds:
  - main: ./cmd/darknet
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, linux_arm_7, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    overrides:
      # Go names the soft-float loader, which armhf systems lack.
      - {goos: linux, goarch: arm, goarm: "7", ldflags: ["-s -w -X main.release={{ .Version }} -I /lib/ld-linux-armhf.so.3"]}
archives:
  - wrap_in_directory: true
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, LICENSE, THIRD-PARTY-LICENSES, docs/**, completions/*, examples/cat.jpg, examples/README.md, weights/cifar-default.md]
nfpms:
  - formats: [deb]
    # Debian's own package of the original is called darknet, and has the same binary.
    package_name: darknet-opencl
    conflicts: [darknet]
    maintainer: The darknet project <darknet@localhost>
    homepage: https://github.com/darknet/darknet
    description: Train and run Darknet networks on any OpenCL device or on the CPU
    license: MIT
    section: science
    dependencies: [libc6]
    recommends: [ocl-icd-libopencl1, libturbojpeg0]
    suggests: [ffmpeg]
    contents:
      - {src: LICENSE, dst: /usr/share/doc/darknet-opencl/copyright}
      - {src: THIRD-PARTY-LICENSES, dst: /usr/share/doc/darknet-opencl/THIRD-PARTY-LICENSES}
      - {src: "build/library/{{ .Arch }}", dst: /usr, type: tree}
      - {src: README.md, dst: /usr/share/doc/darknet-opencl/README.md}
      - {src: docs, dst: /usr/share/doc/darknet-opencl/docs, type: tree}
      - {src: examples/cat.jpg, dst: /usr/share/doc/darknet-opencl/examples/cat.jpg}
      - {src: examples/README.md, dst: /usr/share/doc/darknet-opencl/examples/README.md}
      - {src: completions/darknet.bash, dst: /usr/share/bash-completion/completions/darknet}
      - {src: completions/darknet.zsh, dst: /usr/share/zsh/vendor-completions/_darknet}
      - {src: completions/darknet.fish, dst: /usr/share/fish/vendor_completions.d/darknet.fish}
checksum:
  name_template: checksums.txt
  extra_files: [glob: build/wheel/*.whl]
changelog:
  disable: true
