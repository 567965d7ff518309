#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: random-fleet.pl CLI ARCHIVE-TOOL FOLDER FIRST-SEED LAST-SEED
# Makes up a fleet for each seed, and holds `job` to one rule: an attempt that is called complete
# equals the truth, and one that nothing disturbed is called complete. A history of the fleet must
# then give the same, however it was indexed.
use strict;
use warnings;
use File::Basename 'dirname';
use File::Path 'remove_tree';
use JSON::PP;
use List::Util qw(max min shuffle sum0);

my ($cli, $tool, $folder, $first_seed, $last_seed) = @ARGV;
my ($EPOCH, $END, $INTERVAL) = (1_700_000_000, 2400, 60);
my $SLURM = '/system.slice/slurmstepd.scope/job_';
my (@nodes, @story, @truth, %troubles, @damages, %seen);

sub between { sprintf '%.3f', $_[0] + rand $_[1] - $_[0] }
sub pick { $_[rand @_] }
sub length_of { pick(between(0.1, 2), between(2, 60), between(60, 250)) }
sub some_nodes { (shuffle @nodes)[0 .. rand @nodes] }

# Each life is [node, from, to, first child].
sub add_attempt {
    my ($kind, $path, @lives) = @_;
    my $attempt = {kind => $kind, path => $path, lives => \@lives, calls => 0};
    my $until = 0;
    for (sort { $a->[1] <=> $b->[1] } @lives) {
        my ($node, $from, $to, $child) = @$_;
        my $calls = 1 + int rand 1e6;
        my $is_omitted = rand() < 0.02;
        push @story, "life $node $path $from $to $calls child=$child" . ($is_omitted ? ' omitted=1' : '');
        push @{$troubles{$node}}, [$from - 300, $to] if $is_omitted;
        $attempt->{calls} += $calls;
        $attempt->{nodes}{$node} = 1;
        $attempt->{from} //= $from;
        $attempt->{elapsed} += max(0, $to - max($from, $until));
        $attempt->{joules} += 100 * ($to - $from);
        $attempt->{to} = $until = max($until, $to);
    }
    push @truth, $attempt;
    return $until;
}

# The steps' lives on those nodes, one step after another.
sub steps {
    my ($from, $count, @where) = @_;
    my @lives;
    for my $step (0 .. $count - 1) {
        my $to = $from + length_of() / 3;
        push @lives, map { [$_, $from, sprintf('%.3f', $to), "step_$step"] } (shuffle @where)[0 .. rand @where];
        $from = between($to + 0.01, $to + 40);
    }
    return @lives;
}

sub add_slurm_job {
    my ($id, $style) = (shift, pick qw(batch contained salloc));
    my $from = between(100, 700);
    for (0 .. ($style eq 'salloc' ? 0 : rand 3)) {
        my ($first, @others) = some_nodes();
        my @lives;
        if ($style eq 'salloc') {
            @lives = steps($from, 1 + int rand 3, $first, @others);
        } elsif ($style eq 'contained') {
            my $to = $from + length_of();
            @lives = map { [$_, between($from, $from + 0.04), between($to, $to + 1), 'step_extern'] } $first, @others;
        } else {
            @lives = @others ? steps($from + 0.5, int rand 4, @others) : ();
            push @lives, [$first, $from, 0.5 + max($from + length_of(), map { $_->[2] } @lives), 'step_batch'];
        }
        $from = add_attempt('slurm', "$SLURM$id", @lives) + pick(0.2, 4, 130);
    }
}

# One path, used again and again on one node.
sub add_local_jobs {
    my ($kind, $path, $node) = @_;
    my $from = between(100, 700);
    for (0 .. rand 4) {
        $from = add_attempt($kind, $path, [$node, $from, $from + length_of(), '']) + pick(0.01, 5, 200);
    }
}

sub add_node {
    my ($node, $machine) = @_;
    my $phase = between(0, 5);
    my $at = $phase + $INTERVAL * (2 + int rand 20);
    my $fate = pick(('sound') x 8, qw(renamed shortened restarted agentless down unlogged), ('damaged') x 2);
    my $back = $at + between(1, 500);
    my ($resume, %second) = ($at + $INTERVAL, renamed => "host=other-$node", shortened => "host=$node.cluster");
    push @story, "node $node machine=$machine";
    push @story, "agent $node -1000 $at", "agent $node $back inf" if $fate eq 'restarted';
    push @story, "agent $node -1000 $at" if $fate eq 'agentless';
    $resume = $back + $INTERVAL if $fate eq 'unlogged';
    push @story, "archive $node $phase $at";
    push @story, "archive $node $resume $END " . ($second{$fate} // '') if $fate ne 'down';
    push @{$troubles{$node}}, [$at - $INTERVAL, $back + $INTERVAL] if $fate =~ /restarted|unlogged/;
    push @{$troubles{$node}}, [$at - $INTERVAL, $END] if $fate =~ /agentless|down/;
    push @{$troubles{$node}}, [0, $END] if $fate eq 'damaged';
    push @damages, $node if $fate eq 'damaged';
    $seen{$fate}++;
}

sub damage {
    my $file = pick glob "$folder/$_[0]/*.{0,meta}";
    rand() < 0.2 ? unlink $file : truncate $file, int rand -s $file;
}

# A job that can span nodes is disturbed by trouble on any node, since it may have run there.
# One that has only steps may also have had another, up to five minutes later.
sub is_disturbed {
    my ($attempt) = @_;
    my $spans = !defined $attempt->{kind} || $attempt->{kind} eq 'slurm';
    my $next_step = (grep { $_->[3] !~ /^step_\d/ } @{$attempt->{lives}}) ? 0 : 300;
    return scalar grep { $_->[0] <= $attempt->{to} + $next_step && $attempt->{from} <= $_->[1] }
        map { @{$troubles{$_} // []} } $spans ? @nodes : keys %{$attempt->{nodes}};
}

sub is_same {
    my ($job, $attempt) = @_;
    return $job->{path} eq $attempt->{path} && abs($job->{started} - $EPOCH - $attempt->{from}) < 1e-4 &&
        abs($job->{ended} - $EPOCH - $attempt->{to}) < 1e-4 && abs($job->{elapsed} - $attempt->{elapsed}) < 1e-3 &&
        $job->{events}{calls} == $attempt->{calls} && @{$job->{nodes}} == keys %{$attempt->{nodes}} &&
        ($job->{kind} // '') eq ($attempt->{kind} // '') &&
        abs(($job->{node}{joules} // $attempt->{joules}) - $attempt->{joules}) < 0.1;
}

sub fail {
    my ($seed, $what, $detail) = @_;
    die "seed $seed: $what: ", JSON::PP->new->canonical->encode($detail), "\n", map { "$_\n" } @story;
}

# As the archives were at that time.
sub write_archives {
    my ($seed, $now) = @_;
    remove_tree $folder;
    open my $model, '|-', "perl @{[dirname $0]}/fleet.pl $folder | $tool" or die "$!\n";
    print $model map { /^(archive \S+) (\S+) (\S+)(.*)/ ? $2 > $now ? () : "$1 $2 " . min($3, $now) . "$4\n" : "$_\n" } @story;
    close $model or fail($seed, 'the archives were not written', {});
}

sub run_index {
    my ($seed, $place, $prefix) = @_;
    my $output = qx(@{[$prefix // '']} $cli index --db $folder.db -a $place 2>&1);
    fail($seed, "index ended with status $?: $output", {}) if $? && !$prefix;
}

# Sums may have been added up in another order.
sub is_alike {
    my ($one, $other) = @_;
    return !defined $one && !defined $other if !defined $one || !defined $other;
    return @$one == @$other && !grep { !is_alike($one->[$_], $other->[$_]) } 0 .. $#$one if ref $one eq 'ARRAY';
    return !grep { !is_alike($one->{$_}, $other->{$_}) } keys %$one, keys %$other if ref $one eq 'HASH';
    return $one eq $other || "$one $other" =~ /^[-+.e\d ]+$/ && abs($one - $other) <= 1e-9 * abs($one) + 1e-6;
}

sub check_history {
    my ($seed, $way) = @_;
    run_index($seed, $_) for $way eq 'late' && !@damages ? shuffle map { s/\.index$//r } glob "$folder/*/*.index" : ();
    run_index($seed, $folder, 'timeout -s KILL ' . between(0.005, 0.08)) for $way eq 'killed' ? 1 .. 4 : ();
    run_index($seed, $folder) for 1, 2;
    for my $id ('', 1001) {
        my ($read, $stored) = map { decode_json(scalar qx($cli job --json $_ $id 2>/dev/null))->{jobs} } "-a $folder", "--db $folder.db";
        fail($seed, "the history ($way) has other jobs", [map { [map { $_->{path} } @$_] } $read, $stored]) if @$read != @$stored;
        for my $job (@$read) {
            my ($twin) = grep { $_->{path} eq $job->{path} && $_->{from} == $job->{from} && $_->{nodes}[0]{host} eq $job->{nodes}[0]{host} } @$stored;
            my @keys = grep { !is_alike($job->{$_}, $twin->{$_}) } sort keys %$job;
            fail($seed, "the history ($way) differs for $job->{path}", {map { $_ => [$job->{$_}, $twin->{$_}] } @keys}) if @keys;
        }
    }
    $seen{$way}++;
}

for my $seed ($first_seed .. $last_seed) {
    srand $seed;
    (@story, @truth, @damages, %troubles) = ();
    @nodes = map { "n$_" } 0 .. 1 + rand 3;
    add_node($_, $seed % 3 ? "id-$_" : 'cloned') for @nodes;
    add_slurm_job($_) for 1001 .. 1004;
    add_local_jobs(users => '/user.slice/user-1001.slice', $_) for some_nodes();
    add_local_jobs(services => '/system.slice/a.service', $_) for some_nodes();
    add_local_jobs(undef, "/slots/$_", $_) for some_nodes();

    my $way = qw(growing late killed)[$seed % 4] // 'whole';
    unlink glob "$folder.db*";
    for my $now ($way eq 'growing' && !@damages ? sort { $a <=> $b } map { between(100, 1500) } 1 .. 3 : ()) {
        write_archives($seed, $now);
        run_index($seed, $folder);
    }
    write_archives($seed, $END);
    damage($_) for @damages;
    my $output = qx($cli job --json -a $folder 2>/dev/null);
    next if $? == 1 << 8 && @damages == @nodes;
    fail($seed, "job ended with status $?", {}) if $?;

    my @complete = grep { $_->{complete} && !$_->{running} && !$_->{may_resume} } @{decode_json($output)->{jobs}};
    for my $job (@complete) {
        my ($attempt) = grep { !$_->{is_found} && is_same($job, $_) } @truth
            or fail($seed, 'this is called complete, and is not the truth', $job);
        $attempt->{is_found} = 1;
        fail($seed, 'nothing disturbed this, and it has no energy', $job)
            if !defined $job->{node}{joules} && !is_disturbed($attempt);
    }
    for my $attempt (@truth) {
        $seen{$attempt->{is_found} ? 'complete' : 'doubted'}++;
        fail($seed, 'nothing disturbed this, and it is not called complete', $attempt)
            if !$attempt->{is_found} && !is_disturbed($attempt);
    }
    check_history($seed, $way);
}
print join(' ', map { "$_=$seen{$_}" } sort keys %seen), "\n";
