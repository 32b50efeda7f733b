# shellcheck shell=bash
# Sourced by the other scripts: moves to the repository and installs what is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export PATH="${CARGO_HOME:-$HOME/.cargo}/bin:$PATH"
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

install_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# For packages with a service of their own name. The tests start private daemons, so systemd is to start none.
install_without_services() {
    local package as_root=()
    ((EUID == 0)) || as_root=(sudo)
    for package in "$@"; do
        if [[ -d /run/systemd/system ]] && ! is_installed "$package"; then
            "${as_root[@]}" systemctl mask "$package.service"
        fi
    done
    install_packages "$@"
}

# Into a virtual environment of Debian's Python, under the build directory.
install_python_packages() {
    install_packages python3-venv
    [[ -x $target/venv/bin/pip ]] || /usr/bin/python3 -m venv "$target/venv"
    "$target/venv/bin/pip" install --quiet --only-binary :all: "$@"
}

# The report's linters and browser driver, as package-lock.json has them.
install_node_packages() {
    command -v npm >/dev/null || install_packages nodejs npm
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --silent --ignore-scripts
}

# Distributions' Rust is too old, so a missing one comes from rustup.
install_rust() {
    local needed present
    needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    present=$(cargo --version 2>/dev/null | cut -d ' ' -f 2) || true
    printf '%s\n' "$needed" "$present" | sort --check=quiet --version-sort && return 0
    if ! command -v rustup >/dev/null; then
        install_packages ca-certificates curl
        curl --proto '=https' -fsS https://sh.rustup.rs | sh -s -- -y --no-modify-path --default-toolchain "$needed"
    fi
    rustup toolchain install "$needed"
    export RUSTUP_TOOLCHAIN=$needed
}

build() {
    install_rust
    cargo build --release --locked
    export PATH="$target/release:$PATH"
}
