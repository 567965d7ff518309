# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0-or-later
# CPUs go offline and come back, with BPF and without.

# shellcheck source=tests/guest/cpus.sh
. ./cpus.sh

check "node and package events move, with no fetch to prompt it" moves_node_and_package_events
check "an off-and-on between two fetches is noticed" notices_off_and_on_while_stopped
check "a job's total goes on while its CPU goes and comes, with BPF" counts_a_job_across_hotplug
check "and with the kernel's cgroup events" counts_a_job_across_hotplug --no-bpf
check "a job is whole though its CPU goes before the agent looks" keeps_a_job_whole_when_its_cpu_goes
check "through hotplug and the rest, a complete job is exact, with BPF" survives_chaos bpf
check "and with the kernel's cgroup events" survives_chaos no-bpf --no-bpf
check "the host's and the packages' totals are exact while CPUs go and come" totals_are_exact_through_hotplug
check "a PMU that appears later is picked up" picks_up_a_new_pmu
check "100 random offline and online steps, with reloads and pauses, with BPF" survives_churn
check "and with read()" survives_churn --no-bpf
check "a running task that is moved leaves its jobs exact and complete" completes_moves moves 75 100
check "and marked, if the kernel sends no interrupt" marks_silent_moves
