#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: fleet.pl FOLDER <STORY | tools/archive
# Plays a story through a model of the agent and of pmlogger. Times are in seconds from $EPOCH.
#
#   node NAME [KEY=VALUE...]                   interval, keep, watts, machine, zone, ipc, ...
#   agent NODE FROM TO                         by default, one that always runs
#   archive NODE FROM TO [host=NAME]           written as FOLDER/NAME/NUMBER
#   life NODE PATH FROM TO CALLS [KEY=VALUE...] cpus, ghz, child, paused=SECONDS, omitted=1
#
# A node with account=1 serves the metrics in @ACCOUNT. A life gives them by their names, as in
# uid=7 or used.programs=a=1,b=2, and its allocation as alloc=CPUS. Times are in seconds.
#
# A node draws watts, and cpu_watts more for each busy CPU of its ncpu. With cpu_bytes, its memory
# moves so much for each too. With core=1 it counts top-down and FLOPS, which a life gives as in
# backend_bound=0.7 and flops=PER_CYCLE. With per_cpu=N, it also logs nine events
# for each of N CPUs, as pmlogger does by default. A life has an ipc, and memory.anon=FIRST,LAST.
#
# A life runs evenly, after any pause at its start, unless pace=1,0,0.5 scales its CPUs for each of
# so many equal phases. tests/cli_job.bats has the main cases with
# the real agent too.
use strict;
use warnings;
use File::Path 'make_path';
use List::Util qw(max min sum0);

my $EPOCH = 1_700_000_000;
my $folder = shift or die "a folder is needed\n";
my (%nodes, @order, $last_id);

my @FACTS = ([cputime => 'u64'], [missed => 'u64'], [complete => 'u32'], [gaps => 'string'],
    [started => 'double'], [ended => 'double'], ['hwcounters.calls.value' => '64'],
    ['derived.cycles.value' => 'double'], ['derived.instructions.value' => 'double']);
my @SHARES = qw(retiring backend_bound frontend_bound bad_speculation);
my @NEW_FACTS = ([id => 'u64'], [first_child => 'string']);
my @ACCOUNT = ([uid => 'u32'], [cpus => 'double'], [cores => 'u32'],
    map({ [$_ => 'u64'] } qw(wait.own wait.others wait.throttled wait.io wait.memory memory.peak
        memory.anon memory.limit memory.oom_kills io.read_bytes io.write_bytes)),
    map { [$_ => 'string'] } qw(lacks used.programs used.steps used.ranks used.cpus neighbours));
my @SUMS = qw(cputime missed hwcounters.calls.value derived.cycles.value derived.instructions.value);

while (<STDIN>) {
    my ($verb, $name, @words) = split or next;
    my %options = map { /^([\w.]+)=(.*)/ } @words;
    if ($verb eq 'node') {
        push @order, $name;
        $nodes{$name} = {interval => 60, keep => 300, watts => 100, machine => "id-$name", zone => 'UTC',
            number => scalar @order, %options};
    } elsif ($verb eq 'life') {
        push @{$nodes{$name}{lives}}, {path => $words[0], from => $words[1], to => $words[2],
            calls => $words[3], id => ++$last_id, cpus => 1, ghz => 2, ipc => 0.5, pace => 1, child => '', paused => 0, %options};
    } else {
        push @{$nodes{$name}{"${verb}s"}}, {from => $words[0], to => $words[1], host => $name, %options};
    }
}

sub line { print join("\t", @_), "\n" }

# $all is the part of the life that has run, and $seen the part that this agent has followed.
sub account_of {
    my ($life, $all, $seen) = @_;
    my %facts = map { $_->[0] => $life->{$_->[0]} } @ACCOUNT;
    $facts{cpus} = $life->{alloc};
    my ($first, $last) = split /,/, $life->{'memory.anon'} // '';
    $facts{'memory.anon'} = int($first + (($last // $first) - $first) * $all) if $first;
    for my $key (grep { defined $facts{$_} } keys %facts) {
        my $part = $key =~ /throttled/ ? $all : $seen;
        $facts{$key} = sprintf '%.0f', $facts{$key} * $part * ($key =~ /^io/ ? 1 : 1e9) if $key =~ /^(wait|io)\./;
        $facts{$key} =~ s/=([\d.]+)(?=,|$)/'=' . $1 * $seen/ge;
        $facts{$key} =~ tr/,/ /;
    }
    return %facts;
}

# Its CPU time in seconds, if it has run from $begin until $now.
sub work_of {
    my ($life, $begin, $now) = @_;
    my $paces = $life->{paces} //= [split /,/, $life->{pace}];
    my $length = ($life->{to} - $begin) / @$paces;
    my $n_done = min(int(max(0, $now - $begin) / $length), $#$paces);
    $life->{sums}{$n_done} //= sum0 @$paces[0 .. $n_done - 1];
    return $life->{cpus} * ($length * $life->{sums}{$n_done} +
        $paces->[$n_done] * max(0, min($now, $life->{to}) - $begin - $n_done * $length));
}

# What an agent that started at $since says of a life.
sub facts_of {
    my ($life, $since, $now) = @_;
    my $begin = $life->{from} + $life->{paused};
    my $ran = sub { max(0, min($_[0], $life->{to}) - $begin) };
    my $calls = sub { int($life->{calls} * $ran->($_[0]) / $ran->($life->{to}) + 1e-6) };
    my $cputime = sprintf '%.0f', 1e9 * (work_of($life, $begin, $now) - work_of($life, $begin, $since));
    my $gaps = $life->{from} < $since ? 'late' : $life->{paused} ? 'paused' : '';
    my $part = sub { max(0, min($_[0], $life->{to}) - $life->{from}) / ($life->{to} - $life->{from}) };
    return {account_of($life, $part->($now), $part->($now) - $part->($since)),
        cputime => $cputime, gaps => $gaps, complete => $gaps ? 0 : 1,
        missed => int(1e9 * $life->{cpus} * (min($now, $life->{to}, max($since, $begin)) - $life->{from}) + 0.5),
        started => $life->{from} < $since ? undef : sprintf('%.6f', $EPOCH + $life->{from}),
        ended => $life->{to} <= $now ? sprintf('%.6f', $EPOCH + $life->{to}) : undef,
        'hwcounters.calls.value' => $calls->($now) - $calls->($since),
        'derived.cycles.value' => $life->{ghz} * $cputime,
        'derived.instructions.value' => $life->{ghz} * $cputime * $life->{ipc},
        map({ ("derived.$_.value" => $life->{ghz} * $cputime * ($life->{$_} // 0)) } @SHARES, 'flops'),
        id => $life->{id}, first_child => $life->{child}};
}

# The instances of both domains, each with its facts; and how many cgroups are left out.
sub cgroups_of {
    my ($node, $since, $now) = @_;
    my (%by_path, %paths, %lives);
    my @known = grep { $_->{from} <= $now && $_->{to} > $since } @{$node->{lives}};
    my $is_omitted = sub { $_[0]{omitted} && $_[0]{to} > $now };
    push @{$by_path{$_->{path}}}, $_ for sort { $a->{from} <=> $b->{from} } @known;
    for my $path (keys %by_path) {
        my @all = @{$by_path{$path}};
        next if $is_omitted->($all[-1]) || $all[-1]{to} + $node->{keep} <= $now;
        my @facts = map { facts_of($_, $since, $now) } @all;
        my ($gaps) = grep { $_ } map { $_->{gaps} } @facts;
        $paths{$path} = {%{$facts[-1]}, started => $facts[0]{started}, lives => scalar @all,
            gaps => $gaps // '', complete => $gaps ? 0 : 1};
        for my $key (@SUMS) { $paths{$path}{$key} = sprintf '%.0f', sum0 map { $_->{$key} } @facts }
        for my $i (grep { @all > 1 && $all[$_]{to} + $node->{keep} > $now } 0 .. $#all) {
            $lives{"$path#$i"} = $facts[$i];
        }
    }
    return (\%paths, \%lives, scalar grep { $is_omitted->($_) } @known);
}

# Each is a name, a type and an instance domain. release=2.1 has no lives.
sub metrics_of {
    my ($node) = @_;
    my @facts = (@FACTS, $node->{release} ? () : @NEW_FACTS, $node->{account} ? @ACCOUNT : ());
    push @facts, map { ["derived.$_.value", 'double'] } @SHARES, 'flops' if $node->{core};
    @facts = grep { $_->[0] !~ /value$/ } @facts if $node->{no_events};
    return (map({ ["cgroup.$_->[0]", $_->[1], 1] } @facts),
        ['cgroup.since', 'double', 0], ['cgroup.omitted', 'u32', 0],
        $node->{ipc} ? (['formula.ipc.expression', 'string', 0], ['cgroup.formula.ipc.value', 'double', 1]) : (),
        map({ (["formula.$_.expression", 'string', 0], ["cgroup.formula.$_.value", 'double', 1]) } $node->{core} ? @SHARES : ()),
        $node->{release} ? () : (['cgroup.watched_since', 'double', 0], ['cgroup.lives', 'u32', 1],
            map { ["cgroup.life.$_->[0]", $_->[1], 2] } @facts));
}

sub write_jobs {
    my ($node, $agent, $now) = @_;
    my $since = $agent->{from} - $node->{number} / 1000;
    my ($paths, $lives, $n_omitted) = cgroups_of($node, $since, $now);
    my %own = ('cgroup.since' => $EPOCH + $since, 'cgroup.omitted' => $n_omitted,
        'formula.ipc.expression' => $node->{ipc},
        map({ ("formula.$_.expression" => "derived.$_ / derived.cycles") } @SHARES),
        'cgroup.watched_since' => $EPOCH + ($n_omitted ? $now : max($since, $now - $node->{keep})));
    delete $own{'cgroup.watched_since'} if $node->{follows_none};
    for my $metric (metrics_of($node)) {
        my ($name, undef, $domain) = @$metric;
        my $key = $name =~ s/^cgroup\.(life\.)?//r;
        my %values = $domain ? %{$domain == 1 ? $paths : $lives} : ('' => {$key => $own{$name}});
        line "perfevent.$name", map { defined $values{$_}{$key} ? ($_, $values{$_}{$key}) : () } sort keys %values;
    }
}

# pmlogger gives a metric that a reload has added a record of its own, just before the others'.
sub write_sample {
    my ($node, $now) = @_;
    my ($agent) = grep { $_->{from} <= $now && $now < $_->{to} } @{$node->{agents}};
    my $busy = sum0 map { 1000 * work_of($_, $_->{from}, $now) }
        grep { !$_->{inner} } @{$node->{lives}};
    if ($now >= ($node->{new_metric} // 'inf')) {
        line record => $EPOCH + $now - 0.001;
        line 'perfevent.cgroup.hwcounters.new.value';
    }
    line record => sprintf '%.6f', $EPOCH + $now;
    if ($agent) {
        write_jobs($node, $agent, $now);
        line 'perfevent.host.derived.joules.value', '', $node->{watts} * ($now - $agent->{from}) + ($node->{cpu_watts} // 0) * $busy / 1000;
        line "perfevent.hwcounters.e$_.value", map { ("cpu$_", $now) } 1 .. $node->{per_cpu} for $node->{per_cpu} ? 1 .. 9 : ();
        line 'hinv.ncpu', '', $node->{ncpu} if $node->{ncpu};
        line 'hinv.cpu.model_name', '', $node->{model} if $node->{model};
        line 'perfevent.host.derived.memory_bytes.value', '', $node->{cpu_bytes} * $busy / 1000 if $node->{cpu_bytes};
    } else {
        line "perfevent.$_->[0]", 'dead' for metrics_of($node), ['host.derived.joules.value'];
    }
    return if $node->{no_kernel};
    line record => sprintf '%.6f', $EPOCH + $now + 0.002;
    line "kernel.all.cpu.$_", '', $_ eq 'user' ? int $busy : 0 for qw(user nice sys intr);
}

for my $name (@order) {
    my $node = $nodes{$name};
    my $number = 0;
    $node->{agents} //= [{from => -1000, to => 'inf'}];
    for my $archive (@{$node->{archives}}) {
        make_path "$folder/$archive->{host}";
        line archive => "$folder/$archive->{host}/$node->{number}-" . $number++, $archive->{host},
            @$node{qw(machine zone)};
        for (metrics_of($node), ['host.derived.joules.value', 'double', 0], ['cgroup.hwcounters.new.value', '64', 1]) {
            line metric => "perfevent.$_->[0]", $_->[1], $_->[0] =~ /(derived|hwcounters)\..*value$|cputime|missed|wait\.|_bytes/ ? 'counter' : 'instant', $_->[2];
        }
        line metric => qw(hinv.ncpu u32 instant 0) if $node->{ncpu};
        line metric => qw(hinv.cpu.model_name string instant 0) if $node->{model};
        line metric => qw(perfevent.host.derived.memory_bytes.value double counter 0) if $node->{cpu_bytes};
        line metric => "perfevent.hwcounters.e$_.value", qw(u64 counter 3) for $node->{per_cpu} ? 1 .. 9 : ();
        line label => 'perfevent.cgroup.hwcounters.calls.value', cache_level => $node->{cache} if $node->{cache};
        line metric => "kernel.all.cpu.$_", qw(u64 counter 0) for $node->{no_kernel} ? () : qw(user nice sys intr);
        for (my $now = $archive->{from}; $now <= $archive->{to}; $now += $node->{interval}) {
            write_sample($node, $now);
        }
    }
}
