#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The command line, and the four ways of reaching pmcd.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

listen() {
    conf '[perf]' 'cs 0'
    launcher "$AGENT" -l "$log" "$@"
    "$dir/launch" </dev/null >/dev/null 3>&- &
}

is_listening() { ss -Hln "$@" | grep -q .; }

@test "a pipe" {
    conf '[perf]' 'cs 0'
    start -p
    same "$(value perfevent.active)" 1
}

@test "an IPv4 socket, on loopback" {
    port=$(free_port)
    listen -i "$port"
    wait_until is_listening -t "src 127.0.0.1:$port"
    pmcd_start socket inet "$port"
    same "$(value perfevent.active)" 1
}

@test "an IPv6 socket, on loopback" {
    grep -qs '^0*1 ' /proc/net/if_inet6 || skip "this machine has no ::1"
    port=$(free_port)
    listen -6 "$port"
    wait_until is_listening -t "src [::1]:$port"
    # pmcd looks localhost up, and many an /etc/hosts gives it no IPv6 address.
    printf '127.0.0.1 localhost %s\n::1 localhost\n' "$(hostname)" >"$dir/hosts"
    printf '#!/bin/sh\nmount --bind %s /etc/hosts && exec "$@"\n' "$dir/hosts" >"$dir/with-hosts"
    pmcd_wrapper="unshare --mount sh $dir/with-hosts" pmcd_start socket ipv6 "$port"
    same "$(value perfevent.active)" 1
}

@test "a Unix socket" {
    listen -u "$dir/agent.socket"
    wait_until is_listening -x "src $dir/agent.socket"
    pmcd_start socket unix "$dir/agent.socket"
    same "$(value perfevent.active)" 1
}

@test "-U keeps only the capabilities for counting, and still saves ids" {
    conf '[perf]' 'cs 0'
    start_command "$BUILD/pmdaperfevent" -U nobody
    status=$(cat "/proc/$(agent_pid)/status")
    holds "$status" "$(printf 'Uid:\t%s\t%s\t%s' "$(id -u nobody)"{,,})"
    holds "$status" $'CapPrm:\t000000c000000000\nCapEff:\t000000c000000000'
    holds "$(cat "$dir/config/pmda/perfevent.ids")" hwcounters.cs
    same "$(stat -c %U "$dir/config/pmda/perfevent.ids")" root
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "this kernel may want CAP_SYS_ADMIN"
    same "$(value perfevent.active)" 1
    lacks "$(cat "$log")" "BPF is not permitted"
}

@test "-U with an unknown user never runs as root" {
    conf '[perf]' 'cs 0'
    launcher "$BUILD/pmdaperfevent" -U no-such-user
    pmcd_launch pipe binary "$dir/launch"
    wait_until grep -qs "there is no user 'no-such-user'" "$log"
    wait_until has_ended "$(agent_pid)"
}

@test "-l, -D and -C" {
    conf '[perf]' 'cpu-clock:u 0'
    start -l "$dir/other.log" -D appl0 -C
    # libpfm4 leaves the hypervisor out only on the CPUs whose counters can.
    grep -E 'cpu-clock-u: type=1 config=0x0 exclude=kernel,(hv,)?guest cpus=0' "$dir/other.log"
    same "$(instances $H.cpu-clock-u.value)" 0=cpu0
}

@test "-d moves every PMID and instance domain" {
    conf '[perf]' cs
    sed -i s/127:/200:/ "$dir/pmns"
    pmcd_domain=200 start -d 200
    same "$(pminfo -md perfevent | grep -oE '(PMID|InDom): [0-9]+' | sort -u | xargs)" \
        "InDom: 200 PMID: 200"
}

@test "--help succeeds and a wrong call fails" {
    holds "$("$AGENT" --help)" "--sysroot DIR"
    for call in -x --bogus -c stray '-p -i 1' '-D nonsense'; do
        # shellcheck disable=SC2086 # A list of words.
        run "$AGENT" $call </dev/null
        same "$call $status" "$call 1"
        holds "$output" "Usage:"
    done
}
