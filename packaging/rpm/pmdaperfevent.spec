# SPDX-License-Identifier: GPL-2.0-or-later
# For RHEL 8, 9 and 10, and their rebuilds. See docs/rpm.md.

# RHEL 8's libbpf is too old.
%if 0%{?rhel} == 8
%bcond_with bpf
%else
%bcond_without bpf
%endif

%global bpf %{?with_bpf:yes}%{!?with_bpf:no}
%global pcp_etc %{_sysconfdir}/pcp
%global pcp_var %{_localstatedir}/lib/pcp
%global programs %{_libexecdir}/pcp/pmdas/perfevent
%global module %{_datadir}/selinux/packages/targeted/%{name}.cil
%global script_needs pcp coreutils diffutils findutils gawk grep perl-interpreter procps-ng sed util-linux

Name:           pmdaperfevent
Version:        2.2.0
Release:        1%{?dist}
Summary:        Hardware counter agent for Performance Co-Pilot
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  jansson-devel
BuildRequires:  libsmartcols-devel
BuildRequires:  libzstd-devel
BuildRequires:  sqlite-devel
BuildRequires:  libcap-devel
BuildRequires:  libpfm-devel
BuildRequires:  make
BuildRequires:  openssl-devel
BuildRequires:  pcp-libs-devel >= 5.3
BuildRequires:  perl-generators
%if %{with bpf}
BuildRequires:  bpftool
BuildRequires:  clang
BuildRequires:  libbpf-devel >= 0.7
%endif

Requires:       pcp >= 5.3
# The programs open it at run time, so rpmbuild does not see it.
Requires:       libpfm.so.4()(%{__isa_bits}bit)
Suggests:       perf
Requires(pre):  %{script_needs}
Requires(post): coreutils
Requires(posttrans): %{script_needs}
Requires(preun): %{script_needs}
Requires(postun): %{script_needs}

# The agent's paths are those of PCP's own. That package has no epoch, so this covers every version.
Obsoletes:      pcp-pmda-perfevent < 1:0
Provides:       pcp-pmda-perfevent = 1:%{version}-%{release}

%description
This agent keeps a Linux machine's performance counters running, for each CPU
and each job, and serves them through Performance Co-Pilot. It takes the place
of PCP's own agent for these counters, reads the same configuration and serves
the same metric names.

It comes with commands to check and report on the counters, ratios such as
instructions per cycle, files for PCP's clients, and an SELinux module.

%prep
%autosetup

%build
%set_build_flags
%make_build BPF=%{bpf}

%install
%make_install BPF=%{bpf}
rm %{buildroot}%{programs}/installed-files
install -p -m 755 packaging/derived.sh %{buildroot}%{programs}
install -p -m 644 -D packaging/selinux/%{name}.cil %{buildroot}%{module}
install -p -m 644 -D -t %{buildroot}%{_docdir}/%{name} README.md CHANGELOG.md docs/*.md docs/*.png

# pcp-doc owns pages of these names. RHEL's man looks in overrides first.
for page in man1/pmdaperfevent.1 man1/perfalloc.1 man5/perfevent.conf.5; do
    install -p -m 644 -D %{buildroot}%{_mandir}/$page.gz %{buildroot}%{_mandir}/overrides/$page.gz
    rm %{buildroot}%{_mandir}/$page.gz
done

find %{buildroot} -lname '/*' | while read -r link; do
    ln -sfnr "%{buildroot}$(readlink "$link")" "$link"
done

packaging/rpm/scriptlets.sh build

# The tests need root and a real kernel; see docs/testing.md.
%check
test "$(build/pmdaperfevent --version)" = "%{name} %{version}"

%pre -f build/pre

%post
if [ ! -e %{pcp_etc}/perfevent/perfevent.conf ]; then
    install -m 644 %{programs}/perfevent.conf.example %{pcp_etc}/perfevent/perfevent.conf
fi

# The package that this replaces takes the agent out of pmcd as it goes, which is after our post.
%posttrans -f build/posttrans

%preun -f build/preun

%postun -f build/postun

# The language of derived metrics changed in PCP 6.2.2, within the life of RHEL 9.
%triggerin -- pcp
. %{_sysconfdir}/pcp.conf
umask 022
derived=%{pcp_etc}/derived/perfevent.conf
%{programs}/derived.sh "$PCP_VERSION" >$derived.new && mv -f $derived.new $derived

%triggerin -- selinux-policy-targeted
semodule -s targeted -X 200 -i %{module}

%triggerun -- selinux-policy-targeted
if [ "$1" = 0 ]; then
    semodule -s targeted -X 200 -r %{name} || :
fi

%files
%license COPYING
%{_docdir}/%{name}/
%{_bindir}/perfalloc
%{_bindir}/perfevent-capture
%{_libexecdir}/pcp/bin/pcp-perfevent
%{programs}/
%{module}
%{_prefix}/lib/systemd/system/perfevent-index.*
%{_prefix}/lib/systemd/system/timers.target.wants/perfevent-index.timer
%{_mandir}/man1/*.1*
%{_mandir}/man5/*.5*
%{_mandir}/overrides/
%config(noreplace) %{_sysconfdir}/bash_completion.d/pcp-perfevent

# As a ghost, the site's file is never replaced, renamed or removed by rpm itself.
%dir %{pcp_etc}/perfevent
%dir %{pcp_etc}/perfevent/perfevent.conf.d
%config(noreplace) %{pcp_etc}/perfevent/perfevent.conf.d/10-jobs.conf
%ghost %config(noreplace) %{pcp_etc}/perfevent/perfevent.conf
%{pcp_var}/pmdas/perfevent/

%ghost %{pcp_etc}/derived/perfevent.conf
%config(noreplace) %{pcp_etc}/pmchart/
%config(noreplace) %{pcp_etc}/pmieconf/perfevent/
%config(noreplace) %{pcp_etc}/pmlogconf/perfevent/
%config(noreplace) %{pcp_etc}/pmrep/
%{pcp_var}/config/derived/perfevent.conf
%{pcp_var}/config/pmchart/
%{pcp_var}/config/pmieconf/perfevent/
%{pcp_var}/config/pmlogconf/perfevent/

%changelog
* Sat Jan 02 2027 pmdaperfevent maintainers <maintainers@pmdaperfevent.example> - 2.2.0-1
- See CHANGELOG.md.
