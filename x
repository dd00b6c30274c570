#!/usr/bin/env bash
# Sets up, runs, tests and packs cofferd. On Debian and Ubuntu it installs what is missing.
set -euo pipefail
cd "$(dirname "$0")"

target=${CARGO_TARGET_DIR:-$PWD/target}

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

# Some tests need newer editors, and a newer CMake, than most distributions have.
set_up_editors() {
  [ -x target/editors/bin/nvim ] && return
  command -v micromamba >/dev/null || return 1
  micromamba create -y -q -p "$PWD/target/editors" -c conda-forge nvim=0.12 emacs=30 cmake ninja || exit
}

cmake_knows_modules() { cmake --version | awk 'NR == 1 { split($3, part, "."); exit part[1] * 100 + part[2] < 328 }'; }

# Asks landlock_create_ruleset for its version. A container hides the kernel's list of security modules.
has_landlock() { perl -e 'exit(syscall(444, 0, 0, 1) < 1)'; }

# leave_out FILTER WHY
leave_out() { skipped+=(--skip "$1"); reasons+=("x: left out $1, for want of $2"); }

set_up_tests() {
  set_up
  need make cmake ninja-build meson bear parallel "libc++-$llvm-dev" "clang-tools-$llvm"
  skipped=() reasons=()
  if ! set_up_editors; then
    leave_out editors:: "micromamba, which fetches Neovim and Emacs"
    cmake_knows_modules || leave_out modules::a_cmake_project "CMake 3.28 or micromamba"
  fi
  if ! unshare --map-root-user --mount mount -t tmpfs none "$PWD" 2>/dev/null; then
    leave_out minimal::confined "the right to mount in a user namespace"
    leave_out shortages::confined "the right to mount in a user namespace"
  fi
  has_landlock || leave_out threads::tests::confined "Landlock in the kernel"
}

run_tests() {
  local status=0
  cargo test --locked --no-fail-fast "$@" "${skipped[@]}" || status=$?
  [ ${#reasons[@]} = 0 ] || printf '%s\n' "${reasons[@]}" >&2
  return $status
}

# Installs in each way, and tests the programs that come of it.
check_release() {
  set_up_tests
  need git binutils munge slurmctld slurmd slurm-client libclang-16-dev libclang-19-dev libclang-22-dev
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT

  # Cargo would take any earlier build for the commit's. The other installs reuse this one.
  git diff --quiet HEAD || fail "commit your changes first"
  cargo clean -q --release -p cofferd -p cofferd-worker
  cargo install --git "file://$PWD" --rev "$(git rev-parse HEAD)" --root "$scratch/cargo" --target-dir "$target" cofferd
  [ "$(ls "$scratch/cargo/bin")" = cofferd ] || fail "cargo installed more than one executable"

  mkdir -p "$scratch/taken/bin"
  echo real >"$scratch/taken/bin/clangd"
  if PREFIX=$scratch/taken ./x install --as-clangd || [ "$(cat "$scratch/taken/bin/clangd")" != real ]; then
    fail "the install did not leave another clangd alone"
  fi
  PREFIX=$scratch/prefix ./x install --as-clangd
  tar -C "$scratch" -xzf "$(./x dist)" --strip-components=1

  local bytes libraries program version
  bytes=$(wc -c <"$scratch/cofferd")
  libraries=$(readelf -d "$scratch/cofferd" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | grep -v '^ld-')
  echo "x: the packed executable has $bytes bytes, and links $libraries"
  [ "$bytes" -lt $((14 << 20)) ] || fail "that is over 14 MiB"
  [ "$libraries" = libc.so.6 ] || fail "that is more than libc"

  for program in prefix/bin/clangd cargo/bin/cofferd; do
    echo "x: serving with $program"
    COFFERD_TEST_PROGRAM=$scratch/$program run_tests -q --test server -- smoke::
  done
  export COFFERD_TEST_PROGRAM=$scratch/cofferd
  for version in 16 19 22; do
    echo "x: serving with the packed executable and libclang $version"
    COFFERD_TEST_LIBCLANG=$version LIBCLANG_PATH=/usr/lib/llvm-$version/lib run_tests -q --test server -- smoke::
  done
  run_tests --test server -- minimal:: --nocapture
  tests/slurm "$scratch/cofferd"
  run_tests --test embed --
  cargo run -q --locked --example embed -- docs/examples/shapes/main.cpp | grep surfase
  echo "x: the release is sound"
}

case "${1:-}" in
  run)
    build --example tour
    "$target/release/examples/tour" "$target/release/cofferd"
    ;;
  test)
    set_up_tests
    run_tests --workspace -- "${@:2}"
    ;;
  lint)
    need shellcheck lua-check
    cargo fmt --check
    cargo clippy --workspace --all-targets --locked -- -D warnings
    shellcheck x .ci/run tests/slurm
    luacheck -q tests/editors
    set_up_editors || fail "checking the Emacs test needs micromamba"
    strict='(setq byte-compile-error-on-warn t byte-compile-dest-file-function (lambda (_) (make-temp-file "elc")))'
    target/editors/bin/emacs -Q --batch --eval "$strict" -f batch-byte-compile tests/editors/*.el
    ;;
  bench)
    set_up
    need clangd-22 googletest nlohmann-json3-dev "libc++-$llvm-dev"
    cargo bench --locked -- "${@:2}"
    ;;
  install)
    folder=${PREFIX:-$HOME/.local}/bin
    case "${*:2}" in "" | --as-clangd) ;; *) fail "install takes --as-clangd, not ${*:2}" ;; esac
    if [ $# = 2 ] && [[ -e $folder/clangd || -L $folder/clangd ]] && ! [[ -L $folder/clangd && $(basename "$(readlink "$folder/clangd")") = cofferd ]]; then
      fail "$folder/clangd is another program, and is left alone; choose another PREFIX"
    fi
    build
    mkdir -p "$folder"
    install -s "$target/release/cofferd" "$folder/cofferd"
    [ $# = 1 ] || ln -sfn cofferd "$folder/clangd"
    echo "Installed in $folder."
    for name in cofferd ${2:+clangd}; do
      [ "$(command -v "$name")" -ef "$folder/cofferd" ] || echo "Put that folder first on your PATH, so that editors find this $name."
    done
    ;;
  dist)
    build >&2
    name="cofferd-$("$target/release/cofferd" --version | awk 'NR == 1 { print $2 }' | tr -d ,)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')"
    rm -rf "$target/dist/$name"
    mkdir -p "$target/dist/$name"
    install -s "$target/release/cofferd" "$target/dist/$name/cofferd"
    cp -r README.md LICENSE CHANGELOG.md docs "$target/dist/$name"
    tar -C "$target/dist" -czf "$target/dist/$name.tar.gz" "$name"
    echo "$target/dist/$name.tar.gz"
    ;;
  check-release)
    check_release
    ;;
  *)
    cat >&2 <<'USAGE'
./x run                     build, and show the server at work on a small project
./x test [FILTER]           run the tests
./x lint                    check formatting and lints
./x bench [NAME...]         time the server beside clangd
./x bench sweep             hunt for hangs and crashes
./x install [--as-clangd]   install in $PREFIX/bin (~/.local/bin), if asked with a link named clangd
./x dist                    pack a release archive
./x check-release           install the last commit in each way, and test the results
USAGE
    exit 2
    ;;
esac
