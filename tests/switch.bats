#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Changing agents under running pmloggers, and that night's pmlogger_daily. install.bats has the package's.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/scenarios.bash
. tests/lib/scenarios.bash

@test "two pmloggers go on through three switches in a day, and every sample merges" {
    need_two_cpus
    scenario switch there_and_back_and_there
}

@test "a first ./Install is logged, and going back gives stock a file and options that it can read" {
    scenario switch first_install_and_back
}

@test "a comment after a semicolon costs stock no event" {
    conf '; ours' '[perf] ; every host' 'cs ; switches' ';faults'
    run awk -v kept=kept -f packaging/switch/reduce-config.awk "$dir/perfevent/perfevent.conf"
    same "$status $(grep -v '^#' <<<"$output" | xargs)" "0 [perf] cs [dynamic] software.context-switches"
}

@test "a keyword in capitals or with spaces reaches stock as it expects it" {
    conf '[ Dynamic ]' software.page-faults '[CGROUP]' cs '[Twice:Derived]' 'software.page-faults 2.0'
    run awk -v kept=kept -f packaging/switch/reduce-config.awk "$dir/perfevent/perfevent.conf"
    same "$status $(grep -v '^#' <<<"$output" | xargs)" \
        "0 [dynamic] software.page-faults [Twice:derived] software.page-faults 2.0"
}

@test "an upgrade mends a day that has archives of both agents" {
    scenario switch upgrade_on_a_mixed_day
}

@test "a DSO's line becomes a pipe's, and with no stock to go back to the agent leaves pmcd" {
    scenario switch from_a_dso_and_to_nothing
}

@test "a full disk loses nothing, and the switch is completed later" {
    scenario switch with_a_full_disk
}

@test "kills at the main steps lose nothing, and the same command completes the switch" {
    scenario switch killed_at_the_main_steps
}

@test "so does a kill at every step" {
    [ -n "${SWITCH_STEPS:-}" ] || skip "it is slow; SWITCH_STEPS=. runs it, or SWITCH_STEPS=REGEX for some steps"
    scenario switch killed_at_each_step "$SWITCH_STEPS"
}
