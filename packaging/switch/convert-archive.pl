#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Usage: convert-archive.pl MODEL ARCHIVE OUTPUT
# Copies ARCHIVE to OUTPUT, giving its perfevent metrics the PMIDs, instance domains and instance
# numbers that the metrics of the same names have in the archive MODEL. No value changes.
#
# Stock has an instance domain for each event, and we have two in all. pmlogrewrite can neither
# join domains nor split one, so it only makes the copy, which is then edited as LOGARCHIVE(5)
# describes it.
use strict;
use warnings;

use File::Basename qw(basename dirname);
use File::Temp qw(tempdir);
use List::Util qw(max sum0);

my $NO_INDOM = 0xffffffff;

# The records of a .meta file, by their tags in formats 2 and 3.
my %KIND = (1 => 'desc', 2 => 'indom', 5 => 'indom', 6 => 'indom', 3 => 'label', 7 => 'label', 4 => 'text');

# The bits in the type of a label or a help text that say what its identifier is.
my %ABOUT = (label => { pmid => 16, indom => 4 | 32 }, text => { pmid => 4, indom => 8 });

# By a label's magic number. An index entry is a time, a volume, an offset in the .meta file and one in
# the volume.
my %FORMAT = (
    0x50052602 => { time_size => 8,  indom_tag => 2, entry_size => 20, offset_type => 'N' },
    0x50052603 => { time_size => 12, indom_tag => 5, entry_size => 32, offset_type => 'Q>' },
);

# By the suffixes that PCP knows.
my %DECOMPRESSOR = (xz => 'xz', lzma => 'xz', bz2 => 'bzip2', bz => 'bzip2', gz => 'gzip', Z => 'gzip', z => 'gzip',
                    zst => 'zstd');
my $COMPRESSED = '\\.(?:' . join('|', keys %DECOMPRESSOR) . ')';

sub give_up { print STDERR "convert-archive.pl: @_\n"; exit 1 }

sub open_file {
    my ($mode, $path) = @_;
    open my $file, "$mode:raw", $path or give_up("cannot open $path: $!");
    return $file;
}

# Returns a record without the length that stands at each end of it, or nothing after the last.
sub read_record {
    my ($file, $path) = @_;
    read($file, my $head, 4) // give_up("cannot read $path: $!") or return;
    length $head == 4 or give_up("$path is cut short");
    my $length = unpack 'N', $head;
    $length >= 8 or give_up("$path is damaged");
    read($file, my $rest, $length - 4) == $length - 4 or give_up("$path is cut short");
    substr($rest, -4) eq $head or give_up("$path is damaged");
    return substr $rest, 0, -4;
}

sub format_of {
    my ($label, $path) = @_;
    return $FORMAT{ unpack 'N', $label } // give_up("$path is in an unknown format");
}

sub framed { my $length = pack 'N', length($_[0]) + 8; return $length . $_[0] . $length }

# Maps 'meta', 'index' and each volume's number to its file. As in PCP, any of those names the archive.
sub files_of {
    my ($archive) = @_;
    my ($folder, $name) = (dirname($archive), basename($archive));
    opendir my $listing, $folder or give_up("cannot list $folder: $!");
    my @entries = reverse sort readdir $listing;    # So a plain file wins over a compressed one.

    $name =~ s/\.(meta|index|\d+)($COMPRESSED)?$// if !grep {/^\Q$name\E\.meta($COMPRESSED)?$/} @entries;
    my %files = map { /^\Q$name\E\.(meta|index|0|[1-9]\d*)($COMPRESSED)?$/ ? ($1 => "$folder/$_") : () } @entries;
    $files{meta} or give_up("$archive has no .meta file");
    return \%files;
}

# Calls the function with the file, decompressed and past its label, and with the label.
sub read_file {
    my ($path, $function) = @_;
    my $program = $DECOMPRESSOR{ $path =~ s/.*\.//sr };
    my $file;

    if ($program) {
        open $file, '-|:raw', $program, '-dcq', '--', $path or give_up("cannot run $program for $path: $!");
    } else {
        $file = open_file('<', $path);
    }
    $function->($file, read_record($file, $path) // give_up("$path is empty, or cut short"));
    close $file or give_up("$path is cut short or damaged, since $program cannot decompress it");
    return;
}

# Returns the file's size before compression, and how many records follow its label.
sub measure {
    my ($path) = @_;
    my %found = (records => 0);

    read_file($path, sub {
        my ($file, $label) = @_;
        $found{size} = length($label) + 8;
        while (defined(my $record = read_record($file, $path))) {
            $found{size} += length($record) + 8;
            $found{records}++;
        }
    });
    return \%found;
}

# Maps 'meta' and each volume's number to the size that the index says the file has reached.
sub sizes_in_index {
    my ($path) = @_;
    my %sizes;

    read_file($path, sub {
        my ($file, $label) = @_;
        my ($time_size, $size, $type) = @{ format_of($label, $path) }{qw(time_size entry_size offset_type)};
        while (read($file, my $entry, $size) == $size) {
            (my $volume, $sizes{meta}, my $offset) = unpack "x$time_size N $type $type", $entry;
            $sizes{$volume} = $offset;
        }
    });
    return \%sizes;
}

sub volumes_in { return grep {/^\d/} keys %{ $_[0] } }

# Gives up unless the archive is whole. PCP itself passes over a volume that it cannot read.
sub count_samples {
    my ($archive) = @_;
    my $files = files_of($archive);
    my $least = $files->{index} ? sizes_in_index($files->{index}) : {};
    my $count = 0;

    for my $part ('meta', 0 .. max 0, volumes_in($files), volumes_in($least)) {
        my $path  = $files->{$part} // give_up("$archive lacks its volume $part");
        my $found = measure($path);
        give_up("$path is cut short: the index points past its end") if $found->{size} < ($least->{$part} // 0);
        $count += $found->{records} if $part ne 'meta';
    }
    return $count;
}

# The copy has every sample, and is not compressed.
sub copy_archive {
    my ($from, $to) = @_;
    my $count = count_samples($from);
    system('pmlogrewrite', '--', $from, $to) == 0 or give_up("cannot copy $from to $to");
    my $files  = files_of($to);
    my $copied = sum0 map { measure($files->{$_})->{records} } volumes_in($files);
    give_up("$from is damaged: PCP can read only $copied of its $count samples") if $copied != $count;
    return;
}

sub parse_indom {
    my ($body) = @_;
    my ($indom, $count) = unpack 'N l>', $body;
    return (indom => $indom, names => {}) if $count <= 0;
    my @numbers = unpack "x8 N$count", $body;
    my @offsets = unpack 'x' . (8 + 4 * $count) . " l>$count", $body;

    # In a delta, an instance that has gone has a negative offset.
    my %names = map { $numbers[$_] => unpack 'Z*', substr $body, 8 + 8 * $count + $offsets[$_] }
        grep { $offsets[$_] >= 0 } 0 .. $count - 1;
    return (indom => $indom, names => \%names);
}

sub parse_record {
    my ($bytes, $time_size) = @_;
    my $kind   = $KIND{ unpack 'N', $bytes } // give_up('the metadata has a record of an unknown kind');
    my %record = (kind => $kind, bytes => $bytes);

    if ($kind eq 'desc') {
        @record{qw(pmid type indom semantics units name)} = unpack 'x4 N5 x4 N/a', $bytes;
    } elsif ($kind eq 'indom') {
        %record = (%record, parse_indom(substr $bytes, 4 + $time_size));
    } else {
        $record{id_at} = 8 + ($kind eq 'label' ? $time_size : 0);
        my ($type, $id) = unpack 'N2', substr $bytes, $record{id_at} - 4;
        $record{$_} = $id for grep { $type & $ABOUT{$kind}{$_} } qw(pmid indom);
    }
    return \%record;
}

# {instances} maps each domain to every instance that it ever had. {reused} has the domains in which
# one number has had two names.
sub read_metadata {
    my ($archive) = @_;
    my $file   = open_file('<', "$archive.meta");
    my $label  = read_record($file, "$archive.meta");
    my $format = format_of($label, "$archive.meta");
    my (@records, %instances, %reused);

    while (defined(my $bytes = read_record($file, "$archive.meta"))) {
        push @records, parse_record($bytes, $format->{time_size});
    }
    for my $record (grep { $_->{kind} eq 'indom' } @records) {
        while (my ($number, $name) = each %{ $record->{names} }) {
            $reused{ $record->{indom} } = 1 if ($instances{ $record->{indom} }{$number} //= $name) ne $name;
        }
    }
    return { %$format, label => $label, records => \@records, instances => \%instances, reused => \%reused,
             metrics => [ grep { $_->{kind} eq 'desc' } @records ] };
}

# The number of a name in a domain of the model, which gains the name if it lacks it.
sub number_for {
    my ($numbers, $name) = @_;
    return $numbers->{$name} if exists $numbers->{$name};
    my %taken  = reverse %$numbers;
    my $number = $name =~ /^cpu(\d+)$/ ? $1 : 0;
    $number++ while exists $taken{$number};
    return $numbers->{$name} = $number;
}

# Maps each PMID that must change to { to: the model's descriptor, moves: old instance => new }.
# Also returns the instances that those metrics bring to each domain.
sub plan_changes {
    my ($meta, $model) = @_;
    my %by_name = map { $_->{name} => $_ } grep { $_->{name} =~ /^perfevent\./ } @{ $model->{metrics} };
    my (%changes, %numbers, %brought);

    for my $metric (@{ $meta->{metrics} }) {
        my $to = $by_name{ $metric->{name} } or next;
        next if $to->{pmid} == $metric->{pmid} && $to->{indom} == $metric->{indom};
        give_up("$metric->{name} has another type or other units in the model")
            if $to->{type} != $metric->{type} || $to->{units} != $metric->{units}
            || ($to->{indom} == $NO_INDOM) != ($metric->{indom} == $NO_INDOM);
        give_up("$metric->{name} moved to other CPUs within the archive; convert its parts one by one")
            if $meta->{reused}{ $metric->{indom} };

        my $names   = $meta->{instances}{ $metric->{indom} } // {};
        my $numbers = $numbers{ $to->{indom} } //= { reverse %{ $model->{instances}{ $to->{indom} } // {} } };
        my %moves;
        for my $old (sort { $a <=> $b } keys %$names) {
            my $new = number_for($numbers, $names->{$old});
            $brought{ $to->{indom} }{$new} = $names->{$old};
            $moves{$old} = $new if $new != $old;
        }
        $changes{ $metric->{pmid} } = { to => $to, moves => \%moves };
    }
    return (\%changes, \%brought);
}

# A metric that the model lacks keeps its numbers, so nothing else may come to mean the same.
sub check_for_clashes {
    my ($meta, $model, $changes, $brought) = @_;
    my %name_of = map { $_->{pmid} => $_->{name} } @{ $model->{metrics} };

    for my $metric (grep { !$changes->{ $_->{pmid} } && $_->{name} =~ /^perfevent\./ } @{ $meta->{metrics} }) {
        my $other = $name_of{ $metric->{pmid} } // $metric->{name};
        give_up("$metric->{name} is not in the model, where $other has its PMID") if $other ne $metric->{name};

        my ($own, $new) = map { $_->{ $metric->{indom} } // {} } $meta->{instances}, $brought;
        give_up("the instances of $metric->{name} mean other CPUs in the model")
            if grep { ($own->{$_} // $new->{$_}) ne $new->{$_} } keys %$new;
    }
    return;
}

sub indom_record {
    my ($meta, $indom, $names) = @_;
    my @numbers = sort { $a <=> $b } keys %$names;
    my $start   = substr $meta->{label}, 8, $meta->{time_size};
    my ($table, @offsets) = ('');

    for my $number (@numbers) {
        push @offsets, length $table;
        $table .= "$names->{$number}\0";
    }
    return pack('N a* N*', $meta->{indom_tag}, $start, $indom, scalar @numbers, @numbers, @offsets) . $table;
}

# Returns a record's new bytes, or nothing if it goes. Labels and help go with their domain.
sub converted_record {
    my ($record, $changes, $unused) = @_;
    my $bytes  = $record->{bytes};
    my $change = defined $record->{pmid} && $changes->{ $record->{pmid} };

    if ($record->{kind} eq 'desc') {
        substr $bytes, 4, 16, pack 'N4', @{ $change->{to} }{qw(pmid type indom semantics)} if $change;
    } elsif ($change) {
        substr $bytes, $record->{id_at}, 4, pack 'N', $change->{to}{pmid};
    } elsif (defined $record->{indom} && $unused->{ $record->{indom} }) {
        return;
    }
    return $bytes;
}

# Returns a map from each old offset of a record to its new one.
sub write_metadata {
    my ($archive, $meta, $changes, $brought) = @_;
    my %kept   = map { $_->{indom} => 1 } grep { !$changes->{ $_->{pmid} } } @{ $meta->{metrics} };
    my %unused = map { $_ => 1 } grep { !$kept{$_} } keys %$brought, map { $_->{indom} } @{ $meta->{metrics} };
    my $output = framed($meta->{label});
    my $old    = length $output;
    my %offsets = ($old => $old);

    # A domain that stays in use has records of its own, which must name the newcomers too.
    my %joined = map { $_ => { %{ $kept{$_} && $meta->{instances}{$_} || {} }, %{ $brought->{$_} } } } keys %$brought;
    $output .= framed(indom_record($meta, $_, $joined{$_})) for sort { $a <=> $b } keys %joined;
    for my $record (@{ $meta->{records} }) {
        my $is_replaced = $record->{kind} eq 'indom' && $joined{ $record->{indom} };
        $output .= framed($_) for $is_replaced ? () : converted_record($record, $changes, \%unused);
        $offsets{ $old += length($record->{bytes}) + 8 } = length $output;
    }
    my $file = open_file('>', "$archive.meta");
    print {$file} $output and close $file or give_up("cannot write $archive.meta: $!");
    return \%offsets;
}

sub update_index {
    my ($archive, $meta, $offsets) = @_;
    my ($size, $type) = @$meta{qw(entry_size offset_type)};
    my $at   = $meta->{time_size} + 4;
    my $file = open_file('+<', "$archive.index");

    read_record($file, "$archive.index");
    while (read $file, my $entry, $size) {
        my $new = pack $type, $offsets->{ unpack "x$at $type", $entry } // give_up('the index points into a record');
        substr $entry, $at, length $new, $new;
        overwrite($file, $entry);
    }
    close $file or give_up("cannot write $archive.index: $!");
    return;
}

# Replaces the bytes that were just read.
sub overwrite {
    my ($file, $bytes) = @_;
    seek $file, -length $bytes, 1 and print {$file} $bytes and seek $file, 0, 1 or give_up("cannot write: $!");
    return;
}

# Each value set is a PMID and a count and then, if it has values, a format and (instance, value) pairs.
sub update_volume {
    my ($path, $meta, $changes, $original) = @_;
    my $file      = open_file('+<', $path);
    my %described = map { $_->{pmid} => 1 }
        grep { $_->{indom} == $NO_INDOM || $meta->{instances}{ $_->{indom} } } @{ $meta->{metrics} };

    read_record($file, $path);
    while (defined(my $sample = read_record($file, $path))) {
        my $word = $meta->{time_size} / 4;
        for (1 .. vec $sample, $word++, 32) {
            my ($pmid, $count) = unpack 'N l>', substr $sample, 4 * $word, 8;
            give_up("the .meta file of $original is cut short: it does not describe every value")
                if $count > 0 && !$described{$pmid};
            if (my $change = $changes->{$pmid}) {
                my $moves = $change->{moves};
                vec($sample, $word, 32) = $change->{to}{pmid};
                for my $at (%$moves ? map { $word + 1 + 2 * $_ } 1 .. $count : ()) {
                    vec($sample, $at, 32) = $moves->{ vec $sample, $at, 32 } // next;
                }
            }
            $word += $count > 0 ? 3 + 2 * $count : 2;
        }
        overwrite($file, framed($sample));
    }
    close $file or give_up("cannot write $path: $!");
    return;
}

# An interrupted conversion must never pass for a whole one, so OUTPUT appears last.
sub convert {
    my ($model_path, $archive, $output) = @_;
    give_up("$output exists") if -e "$output.meta";
    my $work = eval { tempdir("$output-XXXXXX", CLEANUP => 1) } or give_up("cannot write beside $output: $!");

    copy_archive($model_path, "$work/model");
    copy_archive($archive, "$work/copy");
    my ($model, $meta) = map { read_metadata("$work/$_") } qw(model copy);
    my ($changes, $brought) = plan_changes($meta, $model);
    check_for_clashes($meta, $model, $changes, $brought);

    my @volumes = volumes_in(files_of("$work/copy"));
    update_volume("$work/copy.$_", $meta, $changes, $archive) for @volumes;
    update_index("$work/copy", $meta, write_metadata("$work/copy", $meta, $changes, $brought));
    for my $suffix (@volumes, 'index', 'meta') {
        rename "$work/copy.$suffix", "$output.$suffix" or give_up("cannot write $output.$suffix: $!");
    }
    return;
}

give_up('usage: convert-archive.pl MODEL ARCHIVE OUTPUT') if @ARGV != 3;
local @SIG{qw(HUP INT TERM)} = (sub { exit 1 }) x 3;
open my $settings, '-|', 'sh', '-c', '. "$PCP_DIR/etc/pcp.env" && printf %s "$PATH"' or give_up("cannot run sh: $!");
local $ENV{PATH} = <$settings> // give_up("cannot read PCP's settings");
convert(@ARGV);
