#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: install.sh install BUILD | uninstall
# Puts the agent in the place of PCP's own, whose files are kept as NAME.stock.
# With DESTDIR it only lays the files out.
set -eu
umask 022

# shellcheck source=/dev/null
. "${PCP_CONF:-/etc/pcp.conf}"
# shellcheck source=packaging/takeover.sh
. packaging/takeover.sh
DESTDIR=${DESTDIR:-}
manifest=$DESTDIR$programs/installed-files
drop_in=$PCP_SYSCONF_DIR/perfevent/perfevent.conf.d/10-jobs.conf

exists() { [ -e "$DESTDIR$1" ] || [ -L "$DESTDIR$1" ]; }

is_diverted() {
    [ -z "$DESTDIR" ] && command -v dpkg-divert >/dev/null &&
        [ "$(dpkg-divert --truename "$1")" = "$(kept_as "$1")" ]
}

# duplicate FROM TO. A hard link needs no space, but cannot cross file systems.
duplicate() {
    ln -Pf "$DESTDIR$1" "$DESTDIR$2" 2>/dev/null || cp -Pp --remove-destination "$DESTDIR$1" "$DESTDIR$2"
}

# Makes room for one of our files, once, and notes it for uninstall. Each step may be repeated.
claim() {
    mkdir -p "$DESTDIR${1%/*}"
    kept=$(kept_as "$1")
    if ! grep -qxF "$1" "$manifest"; then
        if exists "$1"; then duplicate "$1" "$kept"; fi
        echo "$1" | cat "$manifest" - >"$manifest.new"
        mv "$manifest.new" "$manifest"
    fi
    if [ -z "$DESTDIR" ] && exists "$kept" && ! is_diverted "$1" && dpkg-query -S "$1" >/dev/null 2>&1; then
        dpkg-divert --quiet --local --add --no-rename --divert "$kept" "$1"
    fi
}

# put MODE PATH <CONTENTS. A running program is replaced, never written into.
put() {
    claim "$2"
    cat >"$DESTDIR$2.new"
    chmod "$1" "$DESTDIR$2.new"
    mv -f "$DESTDIR$2.new" "$DESTDIR$2"
}

# link TARGET PATH. The package may have just this link already.
link() {
    [ "$(readlink "$DESTDIR$2")" != "$1" ] || return 0
    claim "$2"
    ln -sfn "$1" "$DESTDIR$2"
}

# put_in_home MODE FILE...
put_in_home() {
    mode=$1
    shift
    for file; do
        put "$mode" "$programs/${file##*/}" <"$file"
        link "$programs/${file##*/}" "$home/${file##*/}"
    done
}

# The configuration is the site's: it is never replaced, and never removed.
put_configuration() {
    conf=$PCP_SYSCONF_DIR/perfevent/perfevent.conf
    put 644 "$programs/perfevent.conf.example" <perfevent.conf
    exists "$drop_in" || install -D -m 644 share/10-jobs.conf "$DESTDIR$drop_in"
    if exists "$home/perfevent.conf"; then
        echo "Kept $home/perfevent.conf; ours is $programs/perfevent.conf.example."
        return
    fi
    [ -e "$DESTDIR$conf" ] || install -D -m 644 perfevent.conf "$DESTDIR$conf"
    ln -s "$conf" "$DESTDIR$home/perfevent.conf"
}

# pmrep reads its views where they are. The other tools look under $PCP_VAR_DIR.
put_for_clients() {
    packaging/derived.sh "$PCP_VERSION" | put 644 "$PCP_SYSCONF_DIR/derived/perfevent.conf"
    link "$PCP_SYSCONF_DIR/derived/perfevent.conf" "$PCP_VAR_DIR/config/derived/perfevent.conf"
    for file in $(cd share/pcp && find -- * -type f | sort); do
        put 644 "$PCP_SYSCONF_DIR/$file" <"share/pcp/$file"
        [ "${file%%/*}" = pmrep ] || link "$PCP_SYSCONF_DIR/$file" "$PCP_VAR_DIR/config/$file"
    done
}

# The timer is enabled by a link of ours, so an upgrade or a removal has no state to keep.
put_timer() {
    units=/usr/lib/systemd/system
    for unit in share/systemd/*; do
        sed "s|@PCP_ARCHIVE_DIR@|$PCP_ARCHIVE_DIR|; s|@PCP_BINADM_DIR@|$PCP_BINADM_DIR|; s|@PCP_LOG_DIR@|$PCP_LOG_DIR|
            s|@PCP_USER@|$PCP_USER|; s|@PCP_GROUP@|$PCP_GROUP|" "$unit" | put 644 "$units/${unit##*/}"
    done
    link ../perfevent-index.timer $units/timers.target.wants/perfevent-index.timer
}

install_files() {
    mkdir -p "$DESTDIR$programs"
    touch "$manifest"
    for file in packaging/takeover.sh packaging/switch/*; do
        if [ -x "$file" ]; then mode=755; else mode=644; fi
        put $mode "$programs/switch/${file##*/}" <"$file"
    done
    put_in_home 755 "$1/pmdaperfevent" "$1/perfalloc" perfevent-makerewrite.pl Install Remove share/slurm/epilog.sh
    link "$programs/perfalloc" "$PCP_BIN_DIR/perfalloc"
    put 755 "$PCP_BINADM_DIR/pcp-perfevent" <"$1/pcp-perfevent"
    put 755 "$PCP_BIN_DIR/perfevent-capture" <share/perfevent-capture
    # On demand, bash would load only the file named pcp, which is PCP's for its other programs.
    put 644 /etc/bash_completion.d/pcp-perfevent <share/completion.bash
    put_in_home 644 pmns help share/root src/agent/domain.h
    put_configuration
    put_for_clients
    put_timer
    for example in docs/examples/*.conf share/rules.conf share/prometheus/* share/grafana/*; do
        put 644 "${PCP_DOC_DIR%/*}/pmdaperfevent/examples/${example##*/}" <"$example"
    done
    for page in man/*.[1-9]; do
        gzip -9n <"$page" | put 644 "$PCP_MAN_DIR/man${page##*.}/${page##*/}.gz"
    done
    link pcp-perfevent-check.1.gz "$PCP_MAN_DIR/man1/perfevent-capture.1.gz"
}

# The manifest loses each path before its copy of stock's goes, so a second run removes nothing of stock's.
remove_files() {
    while path=$(tail -n 1 "$manifest") && [ -n "$path" ]; do
        kept=$(kept_as "$path")
        rm -f "$DESTDIR$path.new"
        if exists "$kept"; then
            duplicate "$kept" "$path"
        else
            rm -f "$DESTDIR$path"
        fi
        if is_diverted "$path"; then dpkg-divert --quiet --local --remove --no-rename "$path"; fi
        truncate -s "-$(printf '%s\n' "$path" | wc -c)" "$manifest"
        rm -f "$DESTDIR$kept"
        case $path in */*perfevent/*) rmdir "$DESTDIR${path%/*}" 2>/dev/null || true ;; esac
    done
    if cmp -s share/10-jobs.conf "$DESTDIR$drop_in"; then rm "$DESTDIR$drop_in"; fi
    rmdir "$DESTDIR${drop_in%/*}" 2>/dev/null || true
    rm -f "$manifest" "$manifest.new"
    rmdir "$DESTDIR$programs" "$DESTDIR${PCP_DOC_DIR%/*}/pmdaperfevent" 2>/dev/null || true
}

# As before_remove, but from the source: what is installed may be partial, or an earlier release.
prepare_to_remove() {
    remember
    mkdir -p "$pending/switch"
    cp packaging/takeover.sh packaging/switch/* "$pending/switch"
}

if [ -z "$DESTDIR" ] && [ "$(id -u)" != 0 ]; then
    echo "Run this with sudo, or set DESTDIR." >&2
    exit 1
fi

if [ -z "$DESTDIR" ] && dpkg-query -S "$programs/perfevent.conf.example" >/dev/null 2>&1; then
    echo "The Debian package is installed; remove it first, with apt remove pmdaperfevent." >&2
    exit 1
fi

if [ -z "$DESTDIR" ] && rpm -q pmdaperfevent >/dev/null 2>&1; then
    echo "The RPM is installed; remove it first, with dnf remove pmdaperfevent." >&2
    exit 1
fi

case $1 in
install)
    [ -n "$DESTDIR" ] || before_install
    install_files "$2"
    [ -n "$DESTDIR" ] || after_install
    ;;
uninstall)
    if [ -e "$manifest" ]; then
        [ -n "$DESTDIR" ] || prepare_to_remove
        remove_files
    elif [ -n "$DESTDIR" ] || [ ! -e "$pending/switch" ]; then
        echo "Nothing to do: the agent is not installed."
        exit 0
    fi
    [ -n "$DESTDIR" ] || after_remove
    ;;
esac
