# shellcheck shell=sh
# What the commands of ./dev share. A command opens with:
#
#     #!/bin/sh
#     # One line for the list that ./dev prints.
#     set -eu
#     . "$ROUSE_SOURCE/tools/lib.sh"
#
# It runs in the caller's folder. ROUSE_BUILDS moves the build folders, from build/.

: "${ROUSE_BUILDS:=$ROUSE_SOURCE/build}"
case $ROUSE_BUILDS in
/*) ;;
*) ROUSE_BUILDS=$PWD/$ROUSE_BUILDS ;;
esac
export ROUSE_BUILDS
JOBS=$(nproc)

say() {
    printf '== %s\n' "$*" >&2
}

die() {
    printf 'dev: %s\n' "$*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Commands that run at the same time take turns at it.
apt_get() {
    as_root flock --close "$ROUSE_SOURCE/tools/lib.sh" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -y -o DPkg::Lock::Timeout=120 "$@"
}

# need PACKAGE...: installs those of the Debian packages that are missing.
need() {
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian, so see that you have the equivalents of: $*"
        return
    fi
    for package; do
        shift
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            set -- "$@" "$package"
    done
    [ $# -gt 0 ] || return 0

    say "Installing $*"
    # One unreachable source fails the update, though the others may have all that is needed.
    apt_get update || true
    apt_get --no-install-recommends install "$@" >/dev/null ||
        die "could not install packages. As root, run: apt-get install $*"
}

# Each of these takes further packages, to install them all in one go.
need_to_build() {
    need gcc libc6-dev cmake ninja-build pkgconf libjansson-dev libconfig-dev libevent-dev \
        libsqlite3-dev libpq-dev libssl-dev "$@"
}

need_to_test() {
    need_to_build libcriterion-dev python3-pytest python3-pytest-xdist curl sqlite3 procps \
        tzdata faketime strace postgresql pgbouncer iproute2 nftables systemd libnss-wrapper \
        lowdown man-db bash-completion python3-pip python3-venv python3-setuptools python3-wheel \
        python3-jsonschema git openssl python3-fastapi python3-uvicorn python3-pydantic \
        python3-psycopg2 python3-pytest-timeout "$@"
}

# unpack PACKAGE PATH: takes that path out of a Debian package, into $ROUSE_BUILDS/PACKAGE.
unpack() (
    say "Unpacking $1 into $ROUSE_BUILDS/$1"
    apt_get update || true
    mkdir -p "$ROUSE_BUILDS/$1" && cd "$ROUSE_BUILDS/$1" && apt_get download "$1" &&
        dpkg-deb --fsys-tarfile "$1"_*.deb | tar -x "$2" && rm "$1"_*.deb
)

# Installing Debian's prometheus would start a server, so its checker is taken out of the package.
need_promtool() {
    PATH=$PATH:$ROUSE_BUILDS/prometheus/usr/bin
    ! command -v promtool >/dev/null || return 0
    unpack prometheus ./usr/bin/promtool || die "could not get promtool. Put it on the PATH."
}

# Installing Debian's cron would start it, so it is only unpacked. ROUSE_CRON names the folder.
need_cron() {
    export ROUSE_CRON="$ROUSE_BUILDS/cron"
    [ ! -x "$ROUSE_CRON/usr/sbin/cron" ] && command -v dpkg-deb >/dev/null || return 0
    unpack cron . || die "could not get cron."
}

# Any Node will do, and Debian's npm conflicts with those from elsewhere.
need_node() {
    command -v npm >/dev/null || need nodejs npm
}

# Debian has no pydantic 2, OpenTelemetry or geckodriver, so these come from conda-forge, into the
# folder that ROUSE_CONDA names. Without micromamba, the tests that need them are skipped.
need_conda() {
    export ROUSE_CONDA="${ROUSE_CONDA:-$ROUSE_BUILDS/conda}"
    [ ! -x "$ROUSE_CONDA/bin/python" ] || return 0
    if ! command -v micromamba >/dev/null; then
        say "There is no micromamba, so the tests that need conda-forge's packages are skipped"
        return
    fi
    say "Installing conda-forge's packages into $ROUSE_CONDA"
    quietly micromamba create --yes --prefix "$ROUSE_CONDA" --channel conda-forge \
        python=3.12 'pydantic>=2' opentelemetry-sdk geckodriver
}

need_browser() {
    need chromium chromium-driver firefox-esr python3-selenium fonts-dejavu-core
}

# build FLAVOUR [TARGET...]: installs what it needs, builds, and leaves the folder in $BUILD.
#   release   the programs and libraries
#   plain     with the tests, and warnings as errors
#   sanitize  with the tests, under AddressSanitizer and UBSan
#   fuzz      with the libFuzzer targets
build() {
    flavour=$1
    shift
    BUILD=$ROUSE_BUILDS/$flavour
    case $flavour in
    release)
        need_to_build
        configure
        ;;
    plain)
        need_to_test
        configure -DROUSE_TESTS=ON -DROUSE_WERROR=ON -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O2 -g1"
        ;;
    sanitize)
        need_to_test
        configure -DROUSE_TESTS=ON -DROUSE_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug \
            -DCMAKE_C_FLAGS_DEBUG="-O1 -g1" -DROUSE_NODE=OFF
        ;;
    fuzz)
        need_to_test clang libclang-rt-dev
        configure -DROUSE_TESTS=ON -DROUSE_SANITIZE=ON -DROUSE_FUZZ=ON -DCMAKE_C_COMPILER=clang \
            -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link -DROUSE_NODE=OFF
        ;;
    *) die "there is no flavour \"$flavour\"; use release, plain, sanitize or fuzz" ;;
    esac
    say "Building $BUILD"
    quietly ninja -C "$BUILD" -j "$JOBS" --quiet "$@"
}

configure() {
    quietly cmake -S "$ROUSE_SOURCE" -B "$BUILD" -G Ninja "$@"
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    quiet_output=$("$@" 2>&1) && return
    printf '%s\n' "$quiet_output" >&2
    die "$1 failed"
}
