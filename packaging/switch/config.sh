# shellcheck shell=sh
# SPDX-License-Identifier: GPL-2.0-or-later
# switch.sh's part that gives each agent a perfevent.conf that it can read.
# shellcheck disable=SC2154 # switch.sh and takeover.sh set these.

conf=$(readlink -m "$home/perfevent.conf")
kept_conf=$conf.pmdaperfevent

# Fails if stock needs no other file than the site's.
reduce() {
    set -- "$conf"
    for drop_in in "$conf".d/*.conf; do
        # Lines with if_cheap count nothing of their own, so they are no reason to change the site's file.
        ! grep -Eqsv '^[[:space:]]*(#|\[cgroup\]|$)|if_cheap' "$drop_in" || set -- "$@" "$drop_in"
    done
    LC_ALL=C awk -v kept="$kept_conf" -f "$here/reduce-config.awk" "$@"
}

# A reduced file ends with its checksum, so that an edit to it is never thrown away.
is_reduced() { [ "$(tail -n 1 "$conf")" = "# cksum $(sed '$d' "$conf" | cksum)" ]; }

replace_with_reduced() {
    if [ ! -e "$conf" ] || is_reduced; then return 0; fi
    reduced=$(reduce) || true
    if ! cmp -s "$conf" "$kept_conf"; then
        ln --backup=numbered "$conf" "$kept_conf"
    fi
    printf '%s\n# cksum %s\n' "$reduced" "$(printf '%s\n' "$reduced" | cksum)" | replace "$conf"
    echo "Reduced $conf to what stock can count. Yours is kept as $kept_conf."
}

config_for_stock() {
    if [ -e "$conf" ] && reduce >/dev/null; then replace_with_reduced; fi
}

config_for_ours() {
    if [ ! -e "$kept_conf" ]; then
        return 0
    elif cmp -s "$conf" "$kept_conf"; then
        rm "$kept_conf"
    elif [ ! -e "$conf" ] || is_reduced; then
        mv "$kept_conf" "$conf"
        echo "Restored your $conf."
    else
        echo "$conf was edited while stock ran, so it stays. Your earlier one is $kept_conf."
    fi
}
