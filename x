#!/usr/bin/env bash
# Sets up, runs, tests and packs cofferd. On Debian and Ubuntu it installs what is missing.
set -euo pipefail
cd "$(dirname "$0")"

fail() { echo "x: $*" >&2; exit 1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }
refresh() { [ -n "${refreshed:-}" ] || as_root apt-get update -qq; refreshed=1; }

need() {
  command -v apt-get >/dev/null || { echo "x: assuming that these are installed: $*" >&2; return; }
  local package missing=()
  for package; do installed "$package" || missing+=("$package"); done
  [ ${#missing[@]} = 0 ] && return
  refresh
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Sets llvm to 22, or else to the newest version that the distribution has.
choose_llvm() {
  llvm=22
  if ! command -v apt-get >/dev/null || installed libclang-22-dev; then return; fi
  refresh
  for llvm in 22 21 20 19 18 17 16; do apt-cache show "libclang-$llvm-dev" >/dev/null 2>&1 && return; done
  fail "this distribution has no libclang 16 or later"
}

set_up() {
  command -v cargo >/dev/null || fail "install Rust 1.95 or later first, with rustup"
  choose_llvm
  need g++ "libclang-$llvm-dev" "clang-$llvm" "clang-format-$llvm" "clang-tidy-$llvm"
}

build() { set_up; cargo build --release --locked --bin cofferd "$@"; }

# The editor tests need newer editors than most distributions have.
set_up_editors() {
  [ -x target/editors/bin/nvim ] && return
  command -v micromamba >/dev/null || return 1
  micromamba create -y -q -p "$PWD/target/editors" -c conda-forge nvim=0.12 emacs=30 cmake ninja || exit
}

case "${1:-}" in
  run)
    build --example tour
    target/release/examples/tour "$PWD/target/release/cofferd"
    ;;
  test)
    set_up
    need make cmake ninja-build meson bear parallel "libc++-$llvm-dev" "clang-tools-$llvm"
    skipped=()
    set_up_editors || { echo "x: without micromamba, the tests in Neovim and Emacs are left out" >&2; skipped=(--skip editors::); }
    cargo test --workspace --locked --no-fail-fast -- "${skipped[@]}" "${@:2}"
    ;;
  lint)
    need shellcheck lua-check
    cargo fmt --check
    cargo clippy --workspace --all-targets --locked -- -D warnings
    shellcheck x .ci/run
    luacheck -q tests/editors
    set_up_editors || fail "checking the Emacs test needs micromamba"
    strict='(setq byte-compile-error-on-warn t byte-compile-dest-file-function (lambda (_) (make-temp-file "elc")))'
    target/editors/bin/emacs -Q --batch --eval "$strict" -f batch-byte-compile tests/editors/*.el
    ;;
  bench)
    set_up
    need clangd-22 googletest nlohmann-json3-dev
    cargo bench --locked -- "${@:2}"
    ;;
  install)
    folder=${PREFIX:-$HOME/.local}/bin
    if [ "${2:-}" = --as-clangd ] && [ -e "$folder/clangd" ] && [ "$(readlink "$folder/clangd")" != cofferd ]; then
      fail "$folder/clangd is another program, and is left alone; choose another PREFIX"
    fi
    build
    install -D target/release/cofferd "$folder/cofferd"
    [ "${2:-}" != --as-clangd ] || ln -sfn cofferd "$folder/clangd"
    echo "Installed in $folder."
    ;;
  dist)
    build
    name="cofferd-$(target/release/cofferd --version | awk 'NR == 1 { print $2 }' | tr -d ,)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')"
    rm -rf "target/dist/$name"
    install -D -s target/release/cofferd "target/dist/$name/cofferd"
    cp -r README.md LICENSE CHANGELOG.md docs "target/dist/$name"
    tar -C target/dist -czf "target/dist/$name.tar.gz" "$name"
    echo "target/dist/$name.tar.gz"
    ;;
  *)
    cat >&2 <<'USAGE'
./x run                     build, and show the server at work on a small project
./x test [FILTER]           run the tests
./x lint                    check formatting and lints
./x bench [NAME...]         time the server beside clangd
./x install [--as-clangd]   install in $PREFIX/bin (~/.local/bin), if asked with a link named clangd
./x dist                    pack a release archive
USAGE
    exit 2
    ;;
esac
