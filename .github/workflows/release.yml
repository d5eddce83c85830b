name: Release

on:
  push:
    tags: ['v[0-9]*']

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  dist:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The program needs a C library at least as new as the one that it was built with.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Let git read a checkout that another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: make dist
      - name: Install the package
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ./target/dist/*.deb
      - name: Check that the tag is its version
        run: test "$(tabwarden --version)" = "tabwarden ${GITHUB_REF_NAME#v}"
      - name: Run a script as a user who is not root
        run: |
          useradd --create-home user
          echo 'return 6 * 7' >/home/user/answer.js
          su - user -c 'tabwarden run answer.js' >answer.json
          grep -E '"result": ?42' answer.json
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: target/dist
          if-no-files-found: error

  publish:
    needs: [ci, dist]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --prerelease="$IS_PRERELEASE" \
            --title "tabwarden ${GITHUB_REF_NAME#v}" \
            --notes "[What is new, and how to upgrade]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md)"
