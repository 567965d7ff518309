# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: timer-scenario.bash CGROUP
# The installed timer, under a real systemd that has none of the machine's units, devices or settings.
# install.bats runs this in namespaces of its own.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
set -E

# unit NAME LINE...
unit() { printf '%s\n' '[Unit]' DefaultDependencies=no "${@:2}" >"/etc/systemd/system/$1"; }

# As the first process of namespaces of its own, which share /run with the scenario.
become_systemd() {
    mkdir -p /run/dev/{pts,shm}
    cp -a /dev/{null,zero,full,random,urandom,tty} /run/dev
    mount --bind /run/dev /dev
    mount -t devpts -o newinstance devpts /dev/pts
    ln -s pts/ptmx /dev/ptmx
    mount -o bind,ro /proc/sys /proc/sys
    mount -t sysfs -o ro sysfs /sys
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    container='test' exec setpriv --bounding-set \
        -all,+chown,+dac_override,+fowner,+kill,+mknod,+setgid,+setpcap,+setuid,+sys_admin,+sys_chroot,+sys_ptrace \
        /lib/systemd/systemd --system --log-target=journal --show-status=no
}

# boot_systemd CGROUP: it starts the journal and the timers, and nothing else.
boot_systemd() {
    local folder
    for folder in {/etc,/usr/local/lib,/usr/lib,/lib}/systemd/system{,-generators}; do
        [ ! -d "$folder" ] || mount -t tmpfs tmpfs "$folder"
    done
    [ -s /etc/machine-id ] || systemd-id128 new >/etc/machine-id
    unit sysinit.target
    unit timers.target
    unit default.target 'Wants=systemd-journald.service timers.target'
    unit systemd-journald.service '[Service]' Type=notify StandardOutput=null ExecStart=/lib/systemd/systemd-journald
    export -f become_systemd
    (echo 0 >"$1/cgroup.procs" && exec unshare --cgroup --ipc --uts --pid --fork --kill-child --mount-proc \
        bash -ec become_systemd) </dev/null &
    wait_until test -S /run/systemd/private
}

timer_is() { same "$(systemctl is-active perfevent-index.timer)" "$1"; }

journal() { journalctl --sync && journalctl -q -o cat -u perfevent-index.service; }

index_on_a_timer() {
    local archives history job=/system.slice/slurmstepd.scope/job_7
    archives=$(pcp_setting PCP_ARCHIVE_DIR)
    history=$(pcp_setting PCP_LOG_DIR)/perfevent/jobs.db
    rm -rf "${archives:?}"/* "${history%/*}"
    printf '%s\n' 'node a' 'archive a 0 600' "life a $job 100 200 1" | perl tests/lib/fleet.pl "$archives" | "$TOOLS/archive"
    xz "$archives"/a/*.{0,meta}
    wait_until systemctl -q is-active default.target

    make -s install BUILD="$BUILD"
    timer_is active
    holds "$(systemctl show -p Wants timers.target)" perfevent-index.timer
    holds "$(systemctl show -p TimersCalendar perfevent-index.timer)" '*:00/10:00'
    is_silent systemd-analyze verify --man=no /usr/lib/systemd/system/perfevent-index.*
    systemctl stop perfevent-index.{timer,service}

    # Root's run must not lock the service out.
    pcp perfevent index -a tests/releases/2.1.0/archive
    systemctl start perfevent-index.service
    same "$(stat -c %U "${history%/*}"{,/*} | sort -u)" pcp
    same "$(journal)" ''
    rm -r "${history%/*}"

    # The timer starts it. sacct says what it was run with.
    printf '%s\n' '#!/bin/sh' "(id -un; chrt -p \$\$; ionice; touch $archives/x /var/lib/pcp/tmp/x) >${history%/*}/sacct 2>&1" 'exit 0' |
        install /dev/stdin /usr/local/bin/sacct
    mkdir /etc/systemd/system/perfevent-index.timer.d
    unit perfevent-index.timer.d/now.conf '[Timer]' OnCalendar= OnActiveSec=0 RandomizedDelaySec=0 AccuracySec=1ms
    systemctl daemon-reload
    systemctl start perfevent-index.timer
    wait_until test -e "${history%/*}/sacct"
    systemctl start perfevent-index.service
    same "$(grep -Ec '^pcp$|SCHED_IDLE|^idle$|Read-only' "${history%/*}/sacct")" 5
    rm -r "${archives:?}/a"
    same "$(pcp perfevent job --json 7 | jq '.jobs[0].elapsed == 100')" true

    mkdir "$archives/b" && echo damaged | tee "$archives"/b/x.{0,meta} >/dev/null
    systemctl start perfevent-index.service
    holds "$(journal)" "$archives/b/x"

    systemctl stop perfevent-index.timer
    systemctl mask perfevent-index.timer
    make -s install BUILD="$BUILD"
    timer_is inactive
    systemctl unmask perfevent-index.timer
    rm -r /etc/systemd/system/perfevent-index.timer.d
    make -s install BUILD="$BUILD"
    timer_is active

    make -s uninstall
    timer_is inactive
    same "$(systemctl list-units --all --no-legend 'perfevent*')" ''
    [ -s "$history" ]
}

# systemd answers only the processes that it can see.
if [ "$1" != inside ]; then
    enter_overlays
    boot_systemd "$1"
    nsenter --target "$(pgrep -P $!)" --pid --mount --wd="$PWD" bash -eu "$0" inside
else
    [ "$(cat /run/systemd/container)" = test ]
    index_on_a_timer
fi
