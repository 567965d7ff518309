#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: browse.pl FOLDER PAGE
# Opens the page in headless Chromium, with no network, and prints as JSON what it asked for, its
# errors, and what it shows. It speaks the DevTools protocol on descriptors 3 and 4.
use strict;
use warnings;
use IO::Handle;
use JSON::PP;
use POSIX 'dup2';

my ($folder, $page) = @ARGV;
my (@requests, @errors, $session, $has_loaded, $last_id);

my $SURVEY = <<'END';
const all = selector => [...document.querySelectorAll(selector)];
const texts = selector => all(selector).map(element => element.textContent);
({text: document.body.innerText.replace(/\s+/g, ' '), width: document.documentElement.scrollWidth,
  scripts: document.scripts.length, images: document.images.length, charts: all('.chart').length,
  headings: texts('h2'), hovers: texts('svg title'), commands: texts('code'),
  parts: Object.fromEntries(all('[data-part]').map(row => [row.dataset.part, row.cells[1].textContent])),
  figures: Object.fromEntries(all('[data-key], [data-counter]').map(
      cell => [cell.dataset.key || cell.dataset.counter, cell.textContent]))})
END

$^F = 4;
pipe my $its_input, my $commands or die "$!\n";
pipe my $replies, my $its_output or die "$!\n";
my $browser = fork // die "$!\n";
if (!$browser) {
    dup2 fileno $its_input, 3;
    dup2 fileno $its_output, 4;
    open STDOUT, '>', "$folder/browser.log" or die "$!\n";
    open STDERR, '>&', \*STDOUT or die "$!\n";
    $ENV{HOME} = $ENV{TMPDIR} = $folder;
    exec qw(unshare --net chromium --headless --no-sandbox --disable-gpu --remote-debugging-pipe about:blank);
}
close $_ for $its_input, $its_output;
$commands->autoflush;
$SIG{ALRM} = sub { kill KILL => $browser; die "the browser did not answer\n" };
alarm 300;

sub next_message {
    local $/ = "\0";
    chomp(my $text = <$replies> // die "the browser has gone; see $folder/browser.log\n");
    my $message = decode_json $text;
    my ($method, $facts) = ($message->{method} // '', $message->{params});
    push @requests, $facts->{request}{url} if $method eq 'Network.requestWillBeSent' && $facts->{request}{url} ne 'data:,';
    push @errors, $facts->{entry}{text} if $method eq 'Log.entryAdded';
    $has_loaded = 1 if $method eq 'Page.loadEventFired' && @requests;
    return $message;
}

sub ask {
    my ($method, %facts) = @_;
    my $message = {};
    print $commands encode_json({id => ++$last_id, method => $method, params => \%facts, $session ? (sessionId => $session) : ()}), "\0";
    $message = next_message() until ($message->{id} // 0) == $last_id;
    return $message->{result} // die "$method: $message->{error}{message}\n";
}

my $target = ask('Target.createTarget', url => 'about:blank')->{targetId};
$session = ask('Target.attachToTarget', targetId => $target, flatten => \1)->{sessionId};
ask("$_.enable") for qw(Network Log Page);
ask('Emulation.setDeviceMetricsOverride', width => 360, height => 800, deviceScaleFactor => 1, mobile => \1);
ask('Page.navigate', url => "file://$page");
next_message() until $has_loaded;
my $seen = ask('Runtime.evaluate', expression => $SURVEY, returnByValue => \1)->{result}{value};
print encode_json({%$seen, requests => \@requests, errors => \@errors});
$session = undef;
ask('Browser.close');
waitpid $browser, 0;
