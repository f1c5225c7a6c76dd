# Installs and tests a project in jail, out of reach of the job's token.
# The image needs jail and npm on its PATH.
name: Test in jail

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-22.04
    container:
      image: registry.example/node-with-jail:1
      # 1001 is the runner's user, who owns the workspace. The container is made
      # before the checkout, so it cannot take a seccomp profile from there.
      options: >-
        --user 1001 --cap-drop ALL --security-opt no-new-privileges
        --security-opt seccomp=unconfined --security-opt systempaths=unconfined --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: jail probe --rw .
      - run: jail --rw . --allow-net @npm -- npm ci
      - run: jail --rw . --timeout 20m -- npm test
