#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# make install, ./Install and ./Remove, on a copy-on-write view of the system that is thrown away.
# Locks demo, since the cgroup in docs/jobs.md has a fixed name.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/scenarios.bash
. tests/lib/scenarios.bash

@test "./Install and ./Remove, by pipe and by socket" {
    scenario install install_and_remove
}

@test "make install takes over from a running stock agent, and make uninstall gives it back" {
    scenario install take_over_and_give_back
}

# bats test_tags=slow
@test "the package is clean, takes over, outlasts an upgrade of pcp, and gives stock back" {
    has_bpf || skip "the agent was built without BPF"
    need dpkg-buildpackage lintian
    DH_QUIET=1 make -s deb BUILD="$dir" >/dev/null
    (cd "$dir/deb" && apt-get -qq -o APT::Sandbox::User=root download pcp) || skip "the pcp package cannot be downloaded"
    scenario install install_the_package
    scenario switch package_there_and_back
}

@test "the example in docs/jobs.md runs as written" {
    has_bpf || skip "the agent was built without BPF"
    need_cgroups
    [ ! -e "${cgroups%/*}/demo.slice" ] || skip "the cgroup /demo.slice is in use"
    scenario install follow_the_jobs_page
}

@test "a first ./Install replaces PCP's unused file, and follows jobs" {
    conf=$(pcp_setting PCP_SYSCONF_DIR)/perfevent/perfevent.conf
    dpkg-query -W -f '${Conffiles}\n' pcp | grep -qF "$conf $(md5sum <"$conf" | cut -c 1-32)" ||
        skip "$conf is not as a Debian package brought it"
    need_cgroups
    scenario install replace_only_an_unused_file
}

@test "the commands in docs/getting-started.md run as written" {
    need_cgroups
    scenario install follow_the_getting_started_page
}

@test "under systemd, the timer keeps the history quietly, and stops on removal" {
    need systemd-analyze xz
    is_at_least 252 "$(systemctl --version | awk 'NR == 1 { print $2 }')" || skip "systemd before 252 warns of CPUWeight=idle"
    need_cgroups
    in_namespaces bash -eu tests/lib/timer-scenario.bash "$cgroups"
}

@test "DESTDIR gets every file, the configuration only once, and the system nothing" {
    home=$dir/stage$(pcp_setting PCP_PMDAS_DIR)/perfevent
    conf=$dir/stage$(pcp_setting PCP_SYSCONF_DIR)/perfevent/perfevent.conf
    make -s install BUILD="$BUILD" DESTDIR="$dir/stage"
    cmp "$conf" perfevent.conf
    cmp "$dir"/stage/usr/share/doc/pmdaperfevent/examples/rules.conf share/rules.conf
    cmp "$conf.d/10-jobs.conf" share/10-jobs.conf
    cmp "$dir/stage$(readlink "$home/pmdaperfevent")" "$BUILD/pmdaperfevent"
    echo '# mine' >"$conf"
    make -s install BUILD="$BUILD" DESTDIR="$dir/stage"
    make -s uninstall DESTDIR="$dir/stage"
    same "$(find "$dir/stage" ! -type d | sort | xargs)" "$conf $home/perfevent.conf"
    same "$(cat "$conf")" '# mine'
}

@test "make demo shows counts and reports, and leaves nothing behind" {
    mkdir "$dir/tmp"
    run env TMPDIR="$dir/tmp" scripts/demo.sh "$BUILD" "$dir/page.html" 3>&-
    same "$status" 0
    grep -E '^ +cpu0( +[0-9]+){4,}$' <<<"$output"
    ! has_bpf || same "$(grep -c '^Time  *used' <<<"$output")" 3
    ! has_bpf || holds "$output" "oversubscribed"
    ! has_bpf || holds "$(cat "$dir/page.html")" "CPUs in use"
    same "$(ls "$dir/tmp")$(pgrep -f "$dir/tmp/")" ""
}
