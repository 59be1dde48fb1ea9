# shellcheck shell=bash
# What scripts/run, scripts/test and .ci/run share. Source it from the project's root.

# shellcheck disable=SC2034 # for those who source this
build=${BELLMAN_BUILD:-build}
jobs=$(nproc)

without_root='see "Without root" in docs/installation.md'

as_root() {
    if [[ $(id -u) -eq 0 ]]; then "$@"; else command -v sudo >/dev/null && sudo "$@"; fi
}

# A sudo may be there and refuse. It is asked only once, since each refusal can cost a password and a report to root.
root_refused=false
can_be_root() {
    if $root_refused || ! as_root env true; then
        root_refused=true
        return 1
    fi
}

is_installed() {
    dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
}

is_offered() {
    LC_ALL=C apt-cache policy "$1" 2>/dev/null | grep 'Candidate: [0-9]' >/dev/null
}

# install_packages NEEDED... [--optional WANTED...]
# Installs those that are missing. An optional package that the distribution lacks is passed over.
install_packages() {
    local package optional=false needed=() wanted=()
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed for you: see docs/installation.md." >&2
        return
    fi
    for package; do
        if [[ $package == --optional ]]; then
            optional=true
        elif ! is_installed "$package"; then
            if $optional; then wanted+=("$package"); else needed+=("$package"); fi
        fi
    done
    [[ ${#needed[@]} -gt 0 || ${#wanted[@]} -gt 0 ]] || return 0

    local missing=("${needed[@]}" "${wanted[@]}")
    if ! can_be_root; then
        echo "Going on without ${missing[*]}: installing needs root; $without_root." >&2
        return
    fi
    if [[ ${#needed[@]} -gt 0 || -z $(apt-get indextargets) ]]; then
        echo "Installing: ${missing[*]}" >&2
        as_root apt-get -qq update || echo "Some package lists could not be refreshed; trying those at hand." >&2
    fi
    local install=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300
        --no-install-recommends install)
    if [[ ${#needed[@]} -gt 0 ]] && ! "${install[@]}" "${needed[@]}" >/dev/null; then
        echo "apt-get could not install ${needed[*]}. For another way, $without_root." >&2
        return 1
    fi
    for package in "${wanted[@]}"; do
        if ! is_offered "$package" || ! "${install[@]}" "$package" >/dev/null; then
            echo "Going on without $package, which could not be installed." >&2
        fi
    done
}

# CMake reports everything else that the build lacks.
require_cmake() {
    local oldest found
    oldest=$(sed -n 's/^cmake_minimum_required(VERSION \([0-9.]*[0-9]\))$/\1/p' CMakeLists.txt)
    found=$(cmake --version 2>/dev/null | sed -n '1s/.* version //p') || true
    if ! printf '%s\n' "$oldest" "${found:-0}" | sort --version-sort --check=quiet; then
        echo "The build needs CMake $oldest or later, and found ${found:-none}. To get it, $without_root." >&2
        return 1
    fi
}

# install_build_packages [MORE...] [--optional WANTED...]
install_build_packages() {
    install_packages gcc libc6-dev make cmake libcjson-dev libhdf5-dev libutf8proc-dev libxxhash-dev \
        libopenblas0-pthread libcminpack-dev "$@"
    require_cmake
}

# install_test_packages [MORE...]
install_test_packages() {
    install_build_packages "$@" check pkg-config hdf5-tools netcdf-bin libopenmpi-dev openmpi-bin \
        python3-{pytest,h5py,xarray,netcdf4,scipy,pandas,matplotlib,jsonschema} \
        --optional python3-{pytest-xdist,h5netcdf} chromium fonts-dejavu-core locales
}

# run_tests FOLDER: both suites, on the programs built there.
run_tests() {
    local folder
    folder=$(realpath "$1")
    (cd "$folder" && ctest --parallel "$jobs" --output-on-failure --no-tests=error)
    local options=()
    if is_installed python3-pytest-xdist; then options=(--numprocesses "$jobs"); fi
    OPENBLAS_NUM_THREADS=1 BELLMAN=$folder/bellman /usr/bin/python3 -m pytest tests/cli "${options[@]}"
}
