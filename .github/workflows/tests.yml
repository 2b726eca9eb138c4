name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-latest, programs: .venv/bin }
          - { system: macos-latest, programs: .venv/bin }
          - { system: windows-latest, programs: .venv/Scripts }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      PROGRAMS: ${{ matrix.programs }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python install.py --extras dev
      - run: npm install --ignore-scripts
        working-directory: tests/export/node
      - run: '"$PROGRAMS/python" -m pytest --numprocesses 2 --dist loadfile'
      - run: make lint
        if: runner.os == 'Linux'
