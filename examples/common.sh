# shellcheck shell=bash
# Sourced by the scripts beside it: finds the MPI, and the place for what is built with it.
set -euo pipefail

fail() {
    echo "${0##*/}: $1" >&2
    exit 2
}

examples=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
target=$(realpath -m "${CARGO_TARGET_DIR:-$examples/../target}")
# A command on the user's PATH comes first.
PATH=$PATH:$target/release:${CARGO_HOME:-$HOME/.cargo}/bin

mpicc=$(command -v "${MPICC:-mpicc}") || fail "${MPICC:-mpicc} is not on PATH: install an MPI, or name its C compiler in MPICC"
MPICC=$(realpath --no-symlinks "$mpicc")
export MPICC

# The MPI's other commands are named like its compiler: mpiexec.mpich goes with mpicc.mpich.
beside_mpicc() {
    local name=${MPICC##*/}
    echo "${MPICC%/*}/${name/mpicc/$1}"
}

# A plain mpicc may stand for another MPI tomorrow, so what it leads to counts too.
mpi=${MPICC##*/}-$({ echo "$MPICC" && realpath "$MPICC"; } | cksum | cut -d ' ' -f 1)
built=$target/examples/$mpi
mkdir -p "$built"

# Builds rankprof, unless its commands are there.
need_rankprof() {
    command -v instrument >/dev/null && command -v analyze >/dev/null && return
    (cd "$examples/.." && CARGO_TARGET_DIR=$target cargo build --release --locked) >&2
}
