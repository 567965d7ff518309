# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0-or-later
# A kernel under lockdown=confidentiality, which keeps BPF programs from reading its memory.

export expected_fallback='the verifier says "unknown func bpf_probe_read.*lockdown=confidentiality'

# dd's buffer alone is 256 faults.
falls_back_for_jobs() {
    conf '[cgroup]' '/job_*' faults
    start && grep "$expected_fallback" /tmp/perfevent.log || return
    host_value perfevent.bpf.reason | grep -q "$expected_fallback" && bpf_use_is '1 0 1' || return
    in_cgroup job_a dd if=/dev/zero of=/dev/null bs=1M count=1 2>/dev/null &&
        between 256 1000 "$(value "$C.faults.value" /job_a)" && [ "$(value perfevent.cgroup.complete /job_a)" = 1 ]
}

check "under lockdown the agent names it, reads with BPF, and counts a job without" falls_back_for_jobs
