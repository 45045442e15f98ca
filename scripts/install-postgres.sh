#!/bin/sh
# Gives incdb PostgreSQL's programs, if it finds none: Homebrew's, Debian's or conda-forge's.
# It needs no root, and starts no service.   Usage: install-postgres.sh VENV
set -eu

venv=$(cd "$1" && pwd)
# PostgreSQL will not run as root, and the account that runs it in root's place may not reach the checkout.
if [ "$(id -u)" = 0 ]; then prefix=/opt/incdb-postgresql; else prefix=$venv/postgresql; fi

has() { command -v "$1" >/dev/null; }

check() {
    "$venv/bin/python" -c '
import sys, incdb.postgres.cluster
try:
    incdb.postgres.cluster.binaries()
except incdb.Error as error:
    sys.exit(str(error))'
}

# Unpacks the server, and the libraries that the system lacks, in the prefix.
unpack_debian() {
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    mkdir -p "$work/lists/partial" "$work/archives/partial" "$prefix/bin"
    set -- -qq -o Dir::State::lists="$work/lists" -o Dir::Cache="$work" -o Debug::NoLocking=1
    chmod 755 "$work"
    apt-get "$@" update
    apt-get "$@" install --download-only --no-install-recommends postgresql
    for package in "$work"/archives/*.deb; do dpkg --extract "$package" "$prefix"; done

    major=$(basename "$prefix"/usr/lib/postgresql/*)
    libraries=$(printf '%s:' "$prefix"/usr/lib/*-linux-* "$prefix"/lib/*-linux-*)
    for program in /usr/lib/postgresql/"$major"/bin/* "$prefix/usr/lib/postgresql/$major"/bin/*; do
        [ -x "$program" ] || continue
        wrapper=$prefix/bin/$(basename "$program")
        printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "${libraries%:}" "$program" >"$wrapper"
        chmod 755 "$wrapper"
    done
}

if check 2>/dev/null; then exit 0; fi
if [ -z "${INCDB_PG_BIN:-}" ]; then
    echo "PostgreSQL is not installed. Fetching it." >&2
    umask 022
    if has brew; then
        brew install postgresql@18
    elif has apt-get; then
        unpack_debian
    else
        for conda in micromamba mamba conda; do
            if has $conda; then
                $conda create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge postgresql
                break
            fi
        done
    fi
fi
check
