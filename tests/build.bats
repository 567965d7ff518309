#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The scripts behind the Makefile.
# shellcheck source=tests/lib/helpers.bash
. tests/lib/helpers.bash

setup() { dir=$(mktemp -d); }
teardown() { rm -rf "$dir"; }

# object PATH CODE: a source under src/, and its object.
object() {
    mkdir -p {.,build}/"src/${1%/*}"
    echo "$2" >"src/$1.c"
    cc -c -o "build/src/$1.o" "src/$1.c"
}

@test "the layer check names each symbol and header that a layer may not use" {
    layers() { "$BATS_TEST_DIRNAME/../scripts/layers.sh" build 2>&1 || echo failed; }
    cd "$dir"
    mkdir docs src
    # shellcheck disable=SC2016 # Markdown.
    printf '%s\n' '| `low/` | Not high | |' '| `high/` | All | low, pcp |' >docs/architecture.md
    same "$(layers)" $'build has no objects to check.\nfailed'

    object low/a 'int puts(const char *); int a(void) { return puts(""); }'
    object high/deep/b 'int a(void), pmGetContextHostName(void); int b(void) { return a() + pmGetContextHostName(); }'
    same "$(layers)" ""

    object low/deep/c 'int b(void), pmdaMain(void); int c(void) { return b() + pmdaMain(); }'
    same "$(layers)" "src/low/deep/c.o: uses b, but the layer low may not use high
src/low/deep/c.o: uses pmdaMain, but the layer low may not use pcp
failed"

    rm src/low/deep/c.c
    printf '#include %s\n' '"low/a.h"' '<pcp/pmapi.h>' '<sys/types.h>' '"beside.h"' >src/high/b.h
    same "$(layers)" ""
    printf '#include %s\n' '"low/a.h"' '"high/b.h"' '"../high/b.h"' '<pcp/pmapi.h>' >src/low/deep/c.h
    same "$(layers)" "src/low/deep/c.h: includes high/b.h, but the layer low may not use high
src/low/deep/c.h: includes high/b.h, but the layer low may not use high
src/low/deep/c.h: includes pcp/pmapi.h, but the layer low may not use pcp
failed"

    rm src/low/deep/c.h
    object new/d 'int d;'
    same "$(layers)" $'src/new/d.o: the layer new has no row in docs/architecture.md\nfailed'
}

# services_after LAST-STEP COMMAND...: see packages-scenario.bash.
services_after() { in_namespaces bash -eu tests/lib/packages-scenario.bash "$@" | xargs; }

need_apt() {
    [ "$(id -u)" = 0 ] || skip "mounting overlays needs root"
    need apt-get systemctl
}

UNCHANGED='Ktrial-new Strial-old trial-old-alias.service trial-old.service'

@test "apt by itself enables and starts a new service" {
    need_apt
    same "$(services_after : apt-get install -y -qq gawk)" "Strial-new Strial-old trial-new-alias.service \
trial-new.service trial-old-alias.service trial-old.service trial-started"
}

@test "packages.sh starts and enables nothing, and leaves what was enabled" {
    need_apt
    same "$(services_after 'systemctl start trial-new' scripts/packages.sh bench)" "$UNCHANGED"
}

@test "nor does it when the installation fails" {
    need_apt
    same "$(services_after false scripts/packages.sh bench)" "failed $UNCHANGED"
}

@test "nor when it is interrupted" {
    need_apt
    # shellcheck disable=SC2016 # For the postinst.
    same "$(services_after 'kill "$(cat /run/caller)"' scripts/packages.sh bench)" "failed $UNCHANGED"
}

# dnf_install_on RELEASE REPOSITORY...: what packages.sh asks of dnf, on a made-up RHEL that has no
# package yet, and those repositories disabled.
dnf_install_on() {
    mkdir -p "$dir/bin"
    for program in awk cat find id mktemp rm sed; do ln -sf "$(command -v $program)" "$dir/bin"; done
    printf '%s\n' 'repo id   repo name' "${@:2}" >"$dir/repositories"
    cat >"$dir/bin/rpm" <<END
#!/bin/sh
[ "\$1" = --eval ] && echo $1
END
    cat >"$dir/bin/dnf" <<END
#!/bin/sh
if [ "\$1" = install ]; then echo "\$*" >$dir/asked; else cat $dir/repositories; fi
END
    chmod +x "$dir"/bin/{rpm,dnf}
    PATH=$dir/bin scripts/packages.sh build bpf >/dev/null && cat "$dir/asked"
}

@test "on RHEL, packages.sh uses the repository of headers, and asks for no BPF tools on 8" {
    [ "$(id -u)" = 0 ] || skip "packages.sh installs only for root"
    output=$(dnf_install_on 8 'powertools-source  Source' 'powertools  PowerTools')
    holds "$output" '--enablerepo=powertools gcc'
    lacks "$output" libbpf
    output=$(dnf_install_on 9 'crb-debuginfo  Debug' 'crb  CRB' 'epel  EPEL')
    holds "$output" '--enablerepo=crb gcc'
    holds "$output" libbpf-devel
    builder=codeready-builder-for-rhel-10-x86_64
    holds "$(dnf_install_on 10 $builder-{debug-,eus-,}rpms)" "--enablerepo=$builder-rpms gcc"
    holds "$(dnf_install_on '' updates-testing)" '-q gcc'
}

# chosen_bpf [VARIABLE=VALUE...]: what the Makefile detects.
# shellcheck disable=SC2016 # For make.
chosen_bpf() { env -u MAKEFLAGS -u BPF make -s --eval 'show: ; @echo $(BPF)' show "$@"; }

@test "BPF is left out if a header, the library or bpftool is too old" {
    need clang bpftool
    grep -qs bpf_loop /usr/include/bpf/bpf_helper_defs.h || skip "libbpf 0.7 is not installed"
    same "$(chosen_bpf)" yes

    mkdir -p "$dir"/{helpers,macros}/bpf
    sed s/bpf_loop/absent/ /usr/include/bpf/bpf_helper_defs.h >"$dir/helpers/bpf/bpf_helper_defs.h"
    cp /usr/include/bpf/bpf_helpers.h "$dir/helpers/bpf"
    same "$(chosen_bpf CLANG="clang -I$dir/helpers")" no

    printf '#include_next <bpf/libbpf.h>\n#undef LIBBPF_OPTS\n' >"$dir/macros/bpf/libbpf.h"
    same "$(chosen_bpf CPPFLAGS="-I$dir/macros")" no

    ar rc "$dir/libbpf.a"
    same "$(chosen_bpf LDFLAGS="-L$dir")" no

    # shellcheck disable=SC2016 # For the stand-in.
    printf '#!/bin/sh\n[ "$2" != object ]\n' >"$dir/bpftool"
    chmod +x "$dir/bpftool"
    same "$(chosen_bpf BPFTOOL="$dir/bpftool")" no
}

@test "each reason in docs/troubleshooting.md is one that the programs give" {
    # shellcheck disable=SC2016 # Markdown's quotes.
    sed -n 's/^| `\([^`]*\)` |.*/\1/p' docs/troubleshooting.md >"$dir/reasons"
    (($(wc -l <"$dir/reasons") > 20))
    while read -r reason; do
        grep -qaF "$reason" "$BUILD"/{pmdaperfevent,pcp-perfevent,perfalloc} || same "$reason" "a text of the programs'"
    done <"$dir/reasons"
}
