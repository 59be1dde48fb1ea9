# shellcheck shell=bash
# What scripts/run, scripts/test and .ci/run share. Source it from the project's root.

# shellcheck disable=SC2034 # for those who source this
build=${BELLMAN_BUILD:-build}
jobs=$(nproc)

as_root() {
    if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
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

    if [[ $EUID -ne 0 ]] && ! command -v sudo >/dev/null; then
        echo "Going on without ${needed[*]} ${wanted[*]}: installing needs root (see docs/installation.md)." >&2
        return
    fi
    if [[ ${#needed[@]} -gt 0 || -z $(apt-get indextargets) ]]; then
        echo "Installing: ${needed[*]} ${wanted[*]}" >&2
        as_root apt-get -qq update || echo "Some package lists could not be refreshed; trying those at hand." >&2
    fi
    local install=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300
        --no-install-recommends install)
    [[ ${#needed[@]} -eq 0 ]] || "${install[@]}" "${needed[@]}" >/dev/null
    for package in "${wanted[@]}"; do
        if ! is_offered "$package" || ! "${install[@]}" "$package" >/dev/null; then
            echo "Going on without $package, which could not be installed." >&2
        fi
    done
}

# install_build_packages [MORE...] [--optional WANTED...]
install_build_packages() {
    install_packages gcc libc6-dev make cmake libcjson-dev libhdf5-dev libxxhash-dev "$@"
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
    BELLMAN=$folder/bellman /usr/bin/python3 -m pytest tests/cli "${options[@]}"
}
