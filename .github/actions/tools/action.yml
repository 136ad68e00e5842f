name: Tools
description: Installs Rust, Python and Node.js
runs:
  using: composite
  steps:
    - run: |
        rustup toolchain install 1.95 --profile minimal
        rustup default 1.95
      shell: bash
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - uses: actions/setup-node@v5
      with:
        node-version: 22
