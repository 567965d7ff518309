# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: rpm-scenarios.bash FUNCTION
# rpm.bats runs this in mount, network and pid namespaces of its own. $RPMS holds our package.
# shellcheck source=tests/lib/system.bash
. tests/lib/system.bash

export HOME=/run
ours=$(echo "$RPMS"/*/pmdaperfevent-[0-9]*.rpm)
version=$(pcp_setting PCP_VERSION)
conf=/etc/pcp/perfevent/perfevent.conf
derived=$(pcp_setting PCP_VAR_DIR)/config/derived/perfevent.conf
archives=$(pcp_setting PCP_ARCHIVE_DIR)/$(uname -n)
module=/usr/share/selinux/packages/targeted/pmdaperfevent.cil

# make_mocks VERSION: they go to /run/VERSION.
make_mocks() {
    rpm -qp --requires "$ours" | grep -v '^pcp\|^rpmlib\|^config' | cut -d ' ' -f 1 | sort -u >/run/needs
    rpmbuild --quiet -bb --define "pcp_version $1" --define "programs $STOCK_DIR" --define 'needs /run/needs' \
        --define "_rpmdir /run/$1" --define '_build_name_fmt %%{NAME}.rpm' tests/rpm/pcp.spec 2>/run/said ||
        { cat /run/said && false; }
}

# Neither rpm nor dnf fails when a script that runs after the files does.
transact() {
    "$@" 2>&1 | tee /run/said
    same "${PIPESTATUS[0]}" 0
    lacks "$(cat /run/said)" 'scriptlet failed'
}

dnf() { transact command dnf -y --releasever=9 --repofrompath=site,/run/repo --repo=site --nogpgcheck "$@"; }

start_logger() {
    # It is about noon in this time zone, so the day does not end during the test.
    export TZ=ZZZ$(($(date -u +%-H) - 12))
    rm -rf "$archives" "$(pcp_setting PCP_PMLOGGERCONTROL_PATH)".d/* "$(pcp_setting PCP_TMP_DIR)"/pmlogger/*
    echo 'log mandatory on 200 msec { perfevent }' >"$(pcp_setting PCP_VAR_DIR)/config/pmlogger/counters"
    # shellcheck disable=SC2016 # The control file's own syntax.
    printf '$version=1.1\nLOCALHOSTNAME y n %s -c counters\n' "$archives" >"$(pcp_setting PCP_PMLOGGERCONTROL_PATH).d/local"
    (cd / && setpriv --reuid=pcp --regid=pcp --init-groups "$(pcp_setting PCP_BINADM_DIR)/pmlogger_check")
}

is_logged() {
    has_logged "$(sed -n 3p "$(pcp_setting PCP_TMP_DIR)/pmlogger/primary")" "\"$(value perfevent.version)\""
}

# serves ours|stock: that agent counts, from the site's line, and is logged.
serves() {
    "is_$1"
    [ "$(value $H.cs.value cpu0)" -ge 0 ]
    same "$(grep perfevent "$pmcd_conf")" "$line"
    wait_until is_logged
}

swap_and_swap_back() {
    make_mocks "$version"
    rpm -i "/run/$version"/*.rpm
    mkdir /run/repo && cp "$ours" "/run/$version"/*.rpm /run/repo && createrepo_c -q /run/repo
    in_home ./Install </dev/null
    sed -i '/^perfevent/s/$/ -U root/' "$pmcd_conf"
    line=$(grep perfevent "$pmcd_conf")
    start_logger
    serves stock

    dnf install "$ours"
    serves ours
    same "$(rpm -qa 'pcp*' --qf '%{name}\n' | sort | xargs)" "pcp pcp-doc"
    same "$(cat $conf)" $'[perf]\ncs'
    holds "$(pminfo perfmetric)" perfmetric.ipc
    holds "$(zcat /usr/share/man/overrides/man1/pmdaperfevent.1.gz)" sysroot
    rpm -V pmdaperfevent pcp-doc
    same "$(cat /run/semodule)" "-s targeted -X 200 -i $module"
    cmp $module packaging/selinux/pmdaperfevent.cil

    # Stock cannot read this.
    printf '[perf]\ncs\n{faults, migrations}\n' | tee /run/edited >$conf
    dnf reinstall pmdaperfevent
    serves ours
    same "$(state faults)" counting
    lacks "$(cat /run/semodule)" ' -r '

    # shellcheck disable=SC2046 # The manual's words.
    dnf $(sed -n 's/^sudo dnf \(swap .*\)/\1/p' docs/rpm.md)
    serves stock
    rpm -V --noconfig pcp-pmda-perfevent
    cmp /run/edited $conf.pmdaperfevent
    omits perfmetric pminfo
    same "$(tail -n 1 /run/semodule)" "-s targeted -X 200 -r pmdaperfevent"

    dnf upgrade --setopt=excludepkgs=pmdaperfevent
    is_stock
    dnf upgrade
    serves ours
    cmp /run/edited $conf

    pkill --ns $$ --nslist pid -x pmlogger
    wait_until test ! -e "$(pcp_setting PCP_TMP_DIR)/pmlogger/primary"
    pmlogextract "$archives"/*.meta /run/merged 2>/dev/null
}

# over_stock [LINE]: dnf installs ours over stock, which pmcd does not run, with that line in its file.
over_stock() {
    rm -f "$conf"{,.pcp}
    rpm -i "/run/$version/pcp-pmda-perfevent.rpm"
    [ $# = 0 ] || echo "$1" >>$conf
    dnf install "$ours"
}

replace_only_an_unused_file() {
    make_mocks "$version"
    rpm -i "/run/$version/pcp.rpm"
    mkdir /run/repo && createrepo_c -q /run/repo
    rm -f "$(pcp_setting PCP_VAR_DIR)/config/pmda/perfevent.ids"
    over_stock faults
    same "$(cat $conf)" $'[perf]\ncs\nfaults'
    [ ! -e $conf.pcp ]
    transact rpm -e pmdaperfevent

    over_stock
    cmp $conf perfevent.conf
    same "$(cat $conf.pcp)" $'[perf]\ncs'
    cp $conf.pcp $conf
    dnf reinstall "$ours"
    cmp $conf $conf.pcp
}

has_dialect() { packaging/derived.sh "$1" | cmp - "$derived"; }

install_alone_and_erase() {
    export PCP_DERIVED_CONFIG= # The real clients cannot read both dialects.
    make_mocks 6.2.0
    make_mocks 6.2.2
    rm -r "$home" "$STOCK_DIR" "${conf%/*}"
    transact rpm -i /run/6.2.0/{pcp,pcp-doc}.rpm "$ours"
    cmp $conf perfevent.conf
    has_dialect 6.2.0
    printf '[perf]\ncs\n' >$conf
    in_home ./Install </dev/null
    is_ours

    transact rpm -U /run/6.2.2/{pcp,pcp-doc}.rpm
    has_dialect 6.2.2
    "$(pcp_setting PCP_RC_DIR)/pmcd" restart
    wait_until is_ours
    transact rpm -U --oldpackage /run/6.2.0/{pcp,pcp-doc}.rpm
    has_dialect 6.2.0

    # The policy may come after the agent.
    transact rpm -i /run/6.2.0/selinux-policy-targeted.rpm
    same "$(cat /run/semodule)" "-s targeted -X 200 -i $module"

    timer_is_installed
    transact rpm -e pmdaperfevent
    [ -s "$history" ]
    lacks "$(cat "$pmcd_conf")" perfevent
    omits perfevent pminfo
    same "$(cat $conf)" $'[perf]\ncs'
    same "$(find /etc/pcp /usr/lib/{pcp,systemd} /usr/share/{doc,man,selinux} -iname '*perfevent*' ! -name 'atop-*' | sort | xargs)" \
        "${conf%/*} $conf /usr/share/man/man1/pmdaperfevent.1.gz /usr/share/man/man5/perfevent.conf.5.gz"
}

"$1"
