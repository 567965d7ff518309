#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: jobs.pl RULES
# Writes cases for promtool: a job's 90 minutes, and all the alerts that it ever raises.
use strict;
use warnings;
use List::Util 'min';

# Times are in CPUs, and - is no value. A job "stops" working, or "ends", at that minute.
my @JOBS = (
    [Stalled => qw(hung cputime=8 stops=30)],
    [Stalled => qw(polling cputime=8 stops=30 then=0.06)],
    [Stalled => qw(hung_without_psi cputime=8 stops=30 wait_memory=-)],
    [Stalled => qw(hung_after_a_pause missed=8 stops=30 cores=-)],
    [Idle => qw(crawling cputime=8 stops=30 then=0.07)],
    [Idle => qw(never_worked cputime=0.001)],
    [Idle => qw(just_idle cputime=5.1)],
    [Idle => qw(idle_without_psi cputime=1 wait_memory=-)],
    [Idle => qw(half_of_its_cores cores=4 cputime=2)],
    [Idle => qw(half_of_its_quota cores=- cputime=4)],
    [none => qw(just_busy cputime=5.3)],
    [none => qw(paused cputime=3 missed=3)],
    [none => qw(one_rank_on_each_core cores=4 cputime=4)],
    [none => qw(under_half_a_cpu cpus=1 cores=1 cputime=0.55)],
    [none => qw(ended cputime=8 stops=30 ends=30)],
    [none => qw(stopped_only_lately cputime=8 stops=76)],
    [none => qw(unknown_allocation cpus=- cores=- cputime=8 stops=30)],
    [none => qw(unknown_waits wait_own=- cputime=8 stops=30)],
    map { [none => "only_$_", "$_=6"] } qw(wait_own wait_others wait_throttled wait_io wait_memory));

my @TIMES = qw(cputime missed wait_own wait_others wait_throttled wait_io wait_memory);
my %FIXED = (memory_peak => '3x90', memory_limit => '4x90', memory_oom_kills => '0x87 2x2',
    io_read_bytes => '0+600x90', io_write_bytes => '0+60x90');

sub series {
    my ($name, $key, $values) = @_;
    print qq|      - {series: 'perfevent_cgroup_$key\{instance="n",hostname="n",instname="/$name"}', values: '$values'}\n|;
}

sub expect {
    my ($expression, @samples) = @_;
    print "      - {expr: '$expression', eval_time: 90m, exp_samples: [@samples]}\n";
}

print "rule_files: [$ARGV[0]]\ntests:\n";
for (@JOBS) {
    my ($alert, $name, @settings) = @$_;
    my %job = ((map { $_ => 0 } @TIMES, 'then'), cpus => 8, cores => 8, stops => 90, map { split /=/ } @settings);
    print "  - name: $name\n    interval: 1m\n    input_series:\n";
    series $name, $_, $FIXED{$_} for keys %FIXED;
    series $name, $_, "$job{$_}x90" for grep { $job{$_} ne '-' } qw(cpus cores);
    series $name, 'ended', "_x$job{ends} 1x60" if $job{ends};
    for my $key (grep { $job{$_} ne '-' } @TIMES) {
        my $then = $key eq 'cputime' ? $job{then} : 0;
        series $name, $key, join ' ', map { 6e10 * ($job{$key} * min($_, $job{stops}) + $then * ($_ - min($_, $job{stops}))) } 0 .. 90;
    }
    print "    promql_expr_test:\n";
    expect 'group by (alertname) (count_over_time(ALERTS{alertstate="firing"}[2h]))',
        $alert eq 'none' ? () : qq|{labels: '{alertname="PerfeventJob$alert"}', value: 1}|;
    next if $name ne 'half_of_its_cores';
    expect "round(sum(cgroup:perfevent_$_->[0]), 1 / 64)", "{value: $_->[1]}" for [usable_cpus => 4], ['used_cpus:rate5m' => 2],
        ['idle_cpus:rate5m' => 2], ['memory:ratio' => 0.75], ['oom_kills:increase5m' => 2], ['io_bytes:rate5m' => 11];
}
