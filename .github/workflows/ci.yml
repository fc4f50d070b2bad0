name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - name: Make room for the environment and the models
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: |
            outputs/paper/report
            outputs/quick/report
