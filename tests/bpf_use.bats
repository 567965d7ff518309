#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The agent says whether it uses BPF, and why not. The guests have kernels that refuse it.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash
# shellcheck source=tests/lib/cgroups.bash
. tests/lib/cgroups.bash

use() { pmprobe -v perfevent.bpf.{reads,jobs,lost} | cut -d ' ' -f 3 | xargs; }
why() { pmprobe -v perfevent.bpf.reason | sed 's/^[^"]*"//; s/"$//'; }

follow_with_bpf_built() {
    has_bpf || skip "the agent was built without BPF"
    follow max=10
}

# is_told USE WORDS: the metrics, the log and status all give the same reason.
is_told() {
    same "$(use)" "$1"
    holds "$(why)" "$2"
    holds "$(grep 'counting cgroups' "$log")" "$(why)"
    same "$("$CLI" status --json | jq -r '.bpf | "\(.lost) \(.reason)"')" \
        "$([ "${1##* }" = 1 ] && echo true || echo false) $(why)"
    holds "$("$CLI" status | tr -s ' \n' ' ')" "$2"
}

@test "with BPF in use there is no reason, with jobs or without" {
    follow max=10
    start
    need_bpf
    same "$(use)/$(why)" "1 1 0/"
    lacks "$("$CLI" status)" BPF
    conf '[dynamic]' calls.made
    reload
    same "$(use)/$(why)" "1 0 0/"
}

@test "--no-bpf is no loss" {
    follow max=10
    start --no-bpf
    is_told "0 0 0" "--no-bpf was given"
}

@test "without the capability, the reason names it" {
    follow_with_bpf_built
    start_command setpriv --bounding-set=-bpf,-sys_admin "$AGENT" --sysroot "$dir/root"
    is_told "0 0 1" "it needs CAP_BPF and CAP_PERFMON"
}

@test "without the kernel's BTF, only the jobs lose BPF" {
    follow_with_bpf_built
    # shellcheck disable=SC2016 # For the inner shell.
    start_command unshare --mount sh -ec 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' - \
        "$AGENT" --sysroot "$dir/root"
    need_bpf
    is_told "1 0 1" "the kernel has no BTF"
    holds "$(why)" 'libbpf says "'
}

@test "an error with no known cause is quoted, and blames no release" {
    follow_with_bpf_built
    start_command strace -o /dev/null -e trace=bpf -e inject=bpf:error=EINVAL "$BUILD/pmdaperfevent" \
        --sysroot "$dir/root"
    is_told "0 0 1" "says"
    lacks "$(why)" 5.17
}
