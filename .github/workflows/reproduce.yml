name: Reproduce the results
on:
  schedule:
    - cron: "17 4 1 * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  reproduce:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: make reproduce
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: metrics
          path: outputs/reproduce/*/metrics.csv
