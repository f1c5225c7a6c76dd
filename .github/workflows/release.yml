name: Release

on:
  push:
    tags: ['v[0-9]*']

permissions:
  contents: read

jobs:
  dist:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0 # the API is compared with that of an earlier commit
      # In the image that CI tests in. A commit may have several tags, so the
      # version is passed on.
      - name: Build
        env:
          VERSION: ${{ github.ref_name }}
        run: >-
          mkdir dist && docker run --rm --init --env VERSION --volume "$PWD:/checkout:ro" --volume "$PWD/dist:/out"
          golang:1.26-bookworm sh -c
          'cp -R /checkout /src && cd /src && go version && scripts/check-api && make dist && cp dist/* /out'
      - uses: actions/upload-artifact@v4
        with:
          name: jail-${{ github.ref_name }}
          path: dist/
          if-no-files-found: error
