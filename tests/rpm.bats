#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The RPM, in real transactions over stand-ins for RHEL's packages, on overlays that are thrown away.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

# Building it is a test too: rpmlint must find nothing.
rpms() {
    need rpmbuild rpmlint dnf createrepo_c
    [ -e "$BATS_FILE_TMPDIR/is-built" ] || make -s rpm BUILD="$BATS_FILE_TMPDIR" >"$dir/build.log" 2>&1 ||
        { tail -n 40 "$dir/build.log" && false; }
    touch "$BATS_FILE_TMPDIR/is-built"
}

scenario() {
    need_stock
    [ -e /etc/debian_version ] || skip "the stand-ins would displace this machine's own RPMs"
    [ ! -e "$STOCK_DIR/pmdaperfevent.stock" ] || skip "the agent is installed on this machine already"
    [ -x "$(pcp_setting PCP_RC_DIR)/pmcd" ] || skip "there is no script to start pmcd without systemd"
    rpms
    in_namespaces RPMS="$BATS_FILE_TMPDIR/rpm/RPMS" bash -eu tests/lib/rpm-scenarios.bash "$1"
}

# bats test_tags=slow
@test "dnf swaps the RPM for stock's and back, under a running pmcd and pmlogger" {
    scenario swap_and_swap_back
}

# bats test_tags=slow
@test "without stock, rpm installs it, follows PCP's version, and erases all but the site's file" {
    scenario install_alone_and_erase
}

# bats test_tags=slow
@test "a first installation replaces PCP's file only if it is unedited and unused, and keeps it" {
    scenario replace_only_an_unused_file
}
