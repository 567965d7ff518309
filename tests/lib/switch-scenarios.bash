# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: switch-scenarios.bash FUNCTION [ARGUMENT...]
# switch.bats runs this in mount, network and pid namespaces of its own.
# shellcheck source=tests/lib/system.bash
. tests/lib/system.bash

archives=$(pcp_setting PCP_ARCHIVE_DIR)
primary=$archives/$(uname -n)
control=$(pcp_setting PCP_PMLOGGERCONTROL_PATH)
configs=$(pcp_setting PCP_VAR_DIR)/config/pmlogger
conf=$(readlink -f "$home/perfevent.conf")

# It is about 20:00 in this time zone, so the day does not end during a test. pmlogger takes pmcd's.
hours_east=$(((20 - $(date -u +%-H) + 35) % 24 - 11))
ln -sf "/usr/share/zoneinfo/Etc/GMT$(printf %+d $((-hours_east)))" /etc/localtime
"$(pcp_setting PCP_RC_DIR)/pmcd" restart

export PMLOGGER_INTERVAL=1
mount -t tmpfs -o "uid=$(id -u pcp),size=200m" tmpfs "$archives"
rm -f "$control".d/* "$configs/config.default" "$(pcp_setting PCP_TMP_DIR)"/pmlogger/*
# If the service is enabled, pmlogger_daily fails for want of a running pmlogger.
rm -f /etc/rc?.d/*pmlogger /etc/systemd/system/*.wants/pmlogger.service
# It takes several seconds, and reads nothing of ours.
rm -f "$(pcp_setting PCP_BINADM_DIR)/pmlogger_daily_report"

as_pcp() { (cd / && setpriv --reuid=pcp --regid=pcp --init-groups "$@"); }
pcp_script() { as_pcp "$(pcp_setting PCP_BINADM_DIR)/$1" "${@:2}"; }
go_to_ours() { remember_samples && packaging/install.sh install "$BUILD"; }
go_to_stock() { remember_samples && packaging/install.sh uninstall; }

# add_logger PRIMARY DIRECTORY [OPTION...]: one that records every metric of the agent.
add_logger() {
    echo 'log mandatory on 200 msec { perfevent hinv.ncpu }' >"$configs/counters"
    # shellcheck disable=SC2016 # The control file's own syntax.
    printf '$version=1.1\nLOCALHOSTNAME %s n %s -c counters %s\n' "$1" "$2" "${*:3}" >"$control.d/${2##*/}"
}

# shellcheck disable=SC2016
add_default_logger() {
    printf '$version=1.1\nLOCALHOSTNAME y n PCP_ARCHIVE_DIR/LOCALHOSTNAME -c config.default\n' >"$control.d/local"
}

live_archives() { awk 'FNR == 3' "$(pcp_setting PCP_TMP_DIR)"/pmlogger/[0-9]* 2>/dev/null; }

# samples ARCHIVE: "TIME METRIC INSTANCE VALUE" for each counter's value, with no id in it.
samples() {
    { dump_archive "$1" 2>/dev/null || true; } | awk '
        /^[0-9]/ { time = $1 }
        match($0, /\([a-z][^ ]*\):/) { metric = substr($0, RSTART + 1, RLENGTH - 3) }
        metric ~ /^perfevent\..*\.value$/ && match($0, / or .*\] value .*/) { print time, metric, substr($0, RSTART + 4) }'
}

# samples_under DIRECTORY: those of every archive there, whether set aside or not.
# Half-converted copies, in the switch's scratch folder, do not count.
samples_under() {
    find "$1" -name '*.meta*' ! -path '*/work/*' | sed 's/\.meta[.a-z]*$//' | while read -r archive; do
        samples "$archive"
    done | sort -u
}

remember_samples() { samples_under "$primary" >>/run/seen; }

nothing_is_lost() { [ -s /run/seen ] && same "$(sort -u /run/seen | comm -23 - <(samples_under "$primary"))" ""; }

# records DIRECTORY ours|stock: its running pmlogger has values from that agent.
records() {
    local archive version
    archive=$(live_archives | grep "^$1/") || return
    version=$(value perfevent.version)
    "is_$2" && has_logged "$archive" "\"$version\"" && [ -n "$(samples "$archive")" ]
}

start_with_stock() {
    in_home ./Install </dev/null
    pcp_script pmlogger_check
    wait_until records "$primary" stock
}

has_no_logger() { [ -z "$(live_archives)" ]; }

stop_loggers() {
    pkill --ns $$ --nslist pid -x pmlogger || true
    wait_until has_no_logger
}

run_daily() {
    TZ=ZZZ$((-hours_east - 6)) pcp_script pmlogger_daily -E -f -x 0 ||
        { cat "$archives/pmlogger_daily.log" && false; }
}

# night_keeps_all DIRECTORY...: one archive is left for the day, with each sample once, and named.
night_keeps_all() {
    local directory
    stop_loggers
    nothing_is_lost
    for directory; do samples_under "$directory" >"/run/${directory##*/}.samples"; done
    run_daily
    for directory; do
        same "$(cd "$directory" && echo *.meta*)" "$(date +%Y%m%d).meta.xz"
        samples "$directory/$(date +%Y%m%d)" | sort | diff "/run/${directory##*/}.samples" -
        grep -q cs.value "/run/${directory##*/}.samples"
        lacks "$(cat "/run/${directory##*/}.samples")" '???'
    done
}

# Two pmloggers, one with small volumes in the newer format, and archives that are compressed.
there_and_back_and_there() {
    local second=/var/tmp/second options=(-v 20)
    [[ $(pcp_setting PCP_VERSION) = 5.* ]] || options+=(-V 3)
    printf '[perf]\ncs\npage-faults 0\nminor-faults 1\n[twice:derived]\ncs 2.0\n' >"$conf"
    install -d -o pcp -g pcp $second
    add_logger y "$primary"
    add_logger n $second "${options[@]}"
    start_with_stock
    stop_loggers
    xz "$primary"/*.{0,meta}
    originals=$(cd "$primary" && md5sum ./*.xz)
    pcp_script pmlogger_check

    for agent in ours stock ours; do
        said=$("go_to_$agent" 2>&1)
        holds "$said" "Restarted the pmlogger of $second."
        holds "$said" "for the daily merge. The original is $primary/"
        lacks "$said" "not"
        wait_until records "$primary" $agent
        wait_until records $second $agent
    done
    said=$(go_to_ours 2>&1)
    lacks "$said" Converted
    for folder in "$primary"/*-perfevent-*; do
        (cd "$folder" && md5sum ./*.xz 2>/dev/null) || true
    done | diff - <(echo "$originals")
    night_keeps_all "$primary" $second
    holds "$(cat /run/second.samples)" 'minor_faults.value "cpu1"'

    # Older versions of PCP compress and cull the originals with the rest.
    [[ $(pcp_setting PCP_VERSION) =~ ^(5|6\.0)\. ]] || return 0
    same "$(find "$primary" -name '*.[0-9]')" ""
    find "$primary" -type f -exec touch -d '20 days ago' {} +
    run_daily
    same "$(find "$primary" -type f -path '*-perfevent-*')" ""
}

# pmlogconf writes this pmlogger's configuration, as on most hosts.
first_install_and_back() {
    cp perfevent.conf "$conf"
    mkdir "$conf.d"
    printf '[perf]\n{cs,minor-faults}\n' >"$conf.d/site.conf"
    add_default_logger
    pcp_script pmlogger_check
    holds "$(go_to_ours)" "To start the agent"
    in_home ./Install </dev/null
    wait_until records "$primary" ours
    sed -i '/^perfevent/s/$/ --no-bpf -U root/' "$pmcd_conf"
    line=$(grep ^perfevent "$pmcd_conf")

    holds "$(go_to_stock)" "Yours is kept as $conf.pmdaperfevent"
    wait_until records "$primary" stock
    cmp perfevent.conf "$conf.pmdaperfevent"
    same "$(pmprobe $H.{software.page_faults,cs,minor_faults}.value | awk '$2 > 0' | wc -l)" 3
    holds "$(grep ^perfevent "$pmcd_conf")" "-d 127 -U root"

    go_to_ours
    wait_until records "$primary" ours
    cmp perfevent.conf "$conf"
    same "$(grep perfevent "$pmcd_conf")" "$line"
    night_keeps_all "$primary"
}

# $DEBS has the package.
package_there_and_back() {
    add_logger y "$primary"
    start_with_stock
    remember_samples
    dpkg -i "$DEBS"/pmdaperfevent_*.deb
    wait_until records "$primary" ours
    printf '[perf]\ncs\npage-faults name=faults\n' >"$conf"
    remember_samples
    dpkg --purge pmdaperfevent
    wait_until records "$primary" stock
    holds "$(cat "$conf.pmdaperfevent")" name=faults
    night_keeps_all "$primary"
}

# Version 2.0.0 took stock's place, and left stock's archive as it was.
upgrade_on_a_mixed_day() {
    add_logger y "$primary"
    start_with_stock
    stop_loggers
    mkdir "$archives/aside"
    mv "$primary"/2* "$archives/aside"
    go_to_ours
    for file in "$archives"/aside/*; do mv "$file" "$primary/$(date +%Y%m%d).00.00.${file##*.}"; done
    pcp_script pmlogger_check
    wait_until records "$primary" ours
    go_to_ours
    wait_until records "$primary" ours
    go_to_stock
    wait_until records "$primary" stock
    same "$(find "$STOCK_DIR" -name '*.stock' -o -name switch)" ""
    night_keeps_all "$primary"
}

from_a_dso_and_to_nothing() {
    add_logger y "$primary"
    in_home ./Install </dev/null
    sed -i "s,^perfevent.*,perfevent 127 dso perfevent_init $home/pmda_perfevent.so," "$pmcd_conf"
    "$(pcp_setting PCP_RC_DIR)/pmcd" restart
    pcp_script pmlogger_check
    holds "$(go_to_ours)" "to a pipe"
    wait_until records "$primary" ours
    rm "$STOCK_DIR/pmdaperfevent.stock"
    holds "$(go_to_stock)" "Took the agent out of pmcd"
    lacks "$(cat "$pmcd_conf")" perfevent
    wait_until fails pminfo perfevent
    night_keeps_all "$primary"
}

fails() { ! "$@"; }

# fill DIRECTORY KIB: leaves that much free.
fill() {
    rm -f "$1/filler"
    fallocate -l $((($(df -Pk "$1" | awk 'NR == 2 { print $4 }') - $2) * 1024)) "$1/filler"
}

with_a_full_disk() {
    add_logger y "$primary"
    start_with_stock
    stop_loggers
    fill "$archives" 0
    said=$(fails go_to_ours 2>&1)
    holds "$said" "Is its disk full?"
    holds "$said" "nothing is lost"
    is_stock
    nothing_is_lost

    # Now there is room to log, but not for a copy.
    fill "$archives" 3000
    pcp_script pmlogger_check
    said=$(go_to_ours 2>&1)
    holds "$said" "KiB of free space"
    wait_until records "$primary" ours
    nothing_is_lost
    rm "$archives/filler"
    sh -c "${said##*run: }"

    # A full disk under the site's configuration leaves that as it was.
    mount -t tmpfs -o size=64k tmpfs "${conf%/*}"
    cp perfevent.conf "$conf"
    fill "${conf%/*}" 0
    fails go_to_stock
    cmp perfevent.conf "$conf"
    rm "${conf%/*}/filler"
    go_to_stock
    wait_until records "$primary" stock
    cmp perfevent.conf "$conf.pmdaperfevent"
    night_keeps_all "$primary"
}

# From now on, a program that changes a file waits to be killed instead, if its turn has come.
plant_kills() {
    local program path
    mkdir -m 777 /run/kill
    for program in mv ln rm truncate mktemp; do
        path=$(readlink -f "$(command -v $program)")
        cp "$path" /usr/lib/real-$program
        cat >/run/wrapper <<END
#!/bin/bash
read -r _ _ _ _ group _ </proc/\$\$/stat
if [[ \$group = "\${VICTIM:-}" && "$program \$*" =~ \$KILL_ON ]]; then
    echo "$program \$*" >>/run/kill/steps
    [ "\$(wc -l </run/kill/steps)" != "\$KILL_AT" ] || exec sleep 600
fi
exec -a $program /usr/lib/real-$program "\$@"
END
        install /run/wrapper "$path"
    done
}

# interrupt ours|stock SIGNAL PATTERN N: at the Nth step that matches. Fails if there is none.
interrupt() {
    local action=(uninstall)
    [ "$1" = stock ] || action=(install "$BUILD")
    remember_samples
    install -m 666 /dev/null /run/kill/steps
    # shellcheck disable=SC2016
    KILL_ON=$3 KILL_AT=$4 setsid sh -c 'VICTIM=$$ exec "$@"' sh packaging/install.sh "${action[@]}" &
    until has_reached "$4" || ! kill -0 $! 2>/dev/null; do sleep 0.05; done
    has_reached "$4" && kill -s "$2" -- -$! || return
    wait $! || true
    wait_until fails pgrep -g $! >/dev/null
}

has_reached() { [ "$(wc -l </run/kill/steps)" -ge "$1" ]; }

# recovers ours|stock: the same command again completes the switch.
recovers() {
    echo "Killed at: $(tail -n 1 /run/kill/steps)"
    nothing_is_lost
    cmp -s /run/site.conf "$conf" || cmp /run/site.conf "$conf.pmdaperfevent"
    "go_to_$1"
    [ "$1" = stock ] || cmp /run/site.conf "$conf"
    wait_until records "$primary" "$1"
}

prepare_for_kills() {
    add_logger y "$primary"
    start_with_stock
    printf '[perf]\ncs\npage-faults name=faults\n' | tee "$conf" >/run/site.conf
    stock_files=$(cd "$STOCK_DIR" && md5sum ./* && dpkg-divert --list)
    plant_kills
}

# A kill may leave a spare name for one of stock's files.
all_is_as_it_was() {
    same "$(cd "$STOCK_DIR" && md5sum ./* | grep -v '\.stock$' && dpkg-divert --list)" "$stock_files"
    night_keeps_all "$primary"
}

killed_at_the_main_steps() {
    prepare_for_kills
    interrupt ours KILL '^mv .*\.meta' 1
    interrupt ours KILL '^mv .*/root$' 1
    interrupt ours KILL '^mv .*converted/.*\.meta' 1
    recovers ours
    interrupt stock KILL '^truncate' 40
    interrupt stock TERM '^mv .*/root$' 1
    wait_until records "$primary" ours
    interrupt stock KILL '^rm .*converted/' 1
    recovers stock
    all_is_as_it_was
}

# killed_at_each_step PATTERN
killed_at_each_step() {
    local step=1 more=yes
    prepare_for_kills
    while [ $more = yes ]; do
        more=no
        for agent in ours stock; do
            if interrupt $agent KILL "$1" $step; then more=yes; fi
            recovers $agent
        done
        # Each archive adds steps, so each round has a new day.
        all_is_as_it_was
        rm -r "${primary:?}"/* /run/seen
        pcp_script pmlogger_check
        wait_until records "$primary" stock
        step=$((step + 1))
    done
}

"$@"
