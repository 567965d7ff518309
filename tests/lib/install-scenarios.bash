# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: install-scenarios.bash FUNCTION
# install.bats runs this in mount, network and pid namespaces of its own.
# shellcheck source=tests/lib/system.bash
. tests/lib/system.bash

fingerprint() {
    find "$STOCK_DIR" "$home" "$(pcp_setting PCP_MAN_DIR)"/man[15]/{pmdaperfevent,*perf}* \
        "$(pcp_setting PCP_BIN_DIR)"/perf* "$(pcp_setting PCP_BINADM_DIR)" "$(pcp_setting PCP_SYSCONF_DIR)" \
        "$(pcp_setting PCP_VAR_DIR)"/config/{derived,pm*conf,pmchart} /usr/lib/systemd/system \
        ! -type d ! -name 'help.*' ! -name 'pmcd.conf*' -printf '%p %l %s\n' | sort
    dpkg-divert --list 2>/dev/null || true
}

# The clients find their files with no option.
clients_are_served() {
    holds "$(pcp perfevent status -t 0.1)" counting
    ! has_pcp 5.3.1 || holds "$(PCP_PYTHON_PROG=/usr/bin/python3 pmrep -s 1 :perfevent)" IPC
    pmlogconf -c -q /run/logger.conf >/dev/null
    grep -q '^\s*perfevent.host.log_often$' /run/logger.conf
    holds "$(pmieconf -f /run/pmie.conf rules)" perfevent.stopped
}

# The manual's command must change the file that the service's control file names.
turn_on_the_alerts() {
    local file
    file=$(pcp_setting PCP_VAR_DIR)/config/pmie/$(grep -rh ^LOCALHOSTNAME "$(pcp_setting PCP_PMIECONTROL_PATH)"{,.d} | sed 's/.* -c *//')
    PCP_VAR_DIR=$(pcp_setting PCP_VAR_DIR) sh -ec "$(sed -n 's/\\-/-/; s/^\.B \(pmieconf .*\)/\1/p' man/pmdaperfevent.1)"
    same "$(grep -c '^perfevent\.[a-z_]* =' "$file")" 13
}

# From a copy of the source, which is gone before anything runs.
install_and_remove() {
    mkdir /run/copy
    tar -c --exclude=./build --exclude=./.git . | tar -x -C /run/copy
    (cd /run/copy && packaging/install.sh install "$BUILD")
    rm -r /run/copy
    in_home ./Install </dev/null
    clients_are_served
    is_ours
    same "$(state cs)" counting
    omits Error pminfo -tT perfevent
    described=$(pminfo -md $H)
    setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups perfalloc --strict true
    "$home/perfevent-makerewrite.pl" -o /run/rules

    in_home ./Remove
    holds "$(pminfo perfevent 2>&1)" "Unknown metric name"
    lacks "$(cat "$pmcd_conf")" perfevent

    printf 'socket\nInternet\n\n' | in_home ./Install
    holds "$(grep perfevent "$pmcd_conf")" "inet 2078"
    wait_until is_ours
    same "$(pminfo -md $H)" "$described"
}

take_over_and_give_back() {
    in_home ./Install </dev/null
    sed -i '/^perfevent/s/$/ -U root/' "$pmcd_conf"
    line=$(grep perfevent "$pmcd_conf")
    before=$(fingerprint)
    is_stock

    make -s install BUILD="$BUILD"
    wait_until is_ours
    make -s install BUILD="$BUILD"
    wait_until is_ours
    same "$(state cs)" counting
    same "$(grep perfevent "$pmcd_conf")" "$line"
    same "$(cat "$home/perfevent.conf")" $'[perf]\ncs'
    if command -v dpkg-divert >/dev/null; then
        same "$(dpkg-divert --truename "$STOCK_DIR/pmdaperfevent")" "$STOCK_DIR/pmdaperfevent.stock"
    fi
    if command -v man >/dev/null; then
        holds "$(zcat "$(man -w pmdaperfevent)")" sysroot
    fi

    make -s uninstall
    wait_until is_stock
    omits perfevent.event pminfo perfevent
    same "$(fingerprint)" "$before"
}

# The worked example's commands, as they stand.
follow_the_jobs_page() {
    make -s install BUILD="$BUILD"
    in_home ./Install </dev/null
    # shellcheck disable=SC2016 # Markdown's fences.
    output=$(sed -n '/^```sh/,/^```$/{/```/d; p}' docs/jobs.md | bash -e 2>&1) || same "$output" "no error"
    rmdir "$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/demo.slice"
    same "$(grep -Ec '"/demo.slice/job[12]"\] value [1-9]' <<<"$output")" 4
    same "$(grep -Ec '^/demo.slice/job[12] .* whole$' <<<"$output")" 2
    turn_on_the_alerts
}

# PCP's file gives way only at a first ./Install, and only if it is unedited.
replace_only_an_unused_file() {
    conf=$(readlink -f "$home/perfevent.conf")
    rm -f "$(pcp_setting PCP_VAR_DIR)/config/pmda/perfevent.ids"
    cp /run/perfevent.conf.before "$conf"
    make -s install BUILD="$BUILD"
    in_home ./Install </dev/null
    cmp "$conf" perfevent.conf
    cmp "$conf.pcp" /run/perfevent.conf.before
    same "$(state software.page_faults)" counting
    ! has_bpf || same "$(state cgroup.page_faults)" counting
    same "$(sed 's/.* //' /run/modprobe.log 2>/dev/null)" "$(cat /etc/modules-load.d/pmdaperfevent.conf 2>/dev/null)"

    in_home ./Remove
    cp "$conf.pcp" "$conf"
    in_home ./Install </dev/null
    cmp "$conf" /run/perfevent.conf.before
}

follow_the_getting_started_page() {
    make -s install BUILD="$BUILD"
    in_home ./Install </dev/null
    # shellcheck disable=SC2016 # Markdown's fences.
    output=$(sed -n '/^```sh/,/^```$/{/```/d; p}' docs/getting-started.md | bash -e 2>&1) || same "$output" "no error"
    holds "$output" "Power "
    same "$(state software.context_switches) $(state cgroup.page_faults)" "counting counting"
}

# $DEBS has ours and PCP's.
install_the_package() {
    export DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1
    in_home ./Install </dev/null
    before=$(fingerprint)
    is_stock

    dpkg -i "$DEBS"/pmdaperfevent_*.deb
    wait_until is_ours
    clients_are_served
    holds "$(make -s install BUILD="$BUILD" 2>&1)" "remove it first"
    for package in pcp pmdaperfevent; do
        dpkg -i --force-confold "$DEBS/$package"_*.deb
        in_home ./Remove
        in_home ./Install </dev/null
        is_ours
    done
    same "$(cat "$home/perfevent.conf")" $'[perf]\ncs'

    timer_is_installed
    dpkg --remove pmdaperfevent
    wait_until is_stock
    omits perfmetric pminfo
    dpkg --purge pmdaperfevent
    [ -s "$history" ]
    same "$(fingerprint | grep -i 'perf\|diver')" "$(grep -i 'perf\|diver' <<<"$before")"
}

"$1"
