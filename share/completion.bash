# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Completion for "pcp perfevent". Other uses of pcp get the shell's default.

_pcp_perfevent_events() {
    local word=$1 before=
    # After a comma or a brace, only the last event is completed.
    [[ $word != *[,\{]* ]] || before=${word%"${word##*[,\{]}"}
    mapfile -t COMPREPLY < <(compgen -P "$before" -W "$(pcp perfevent list 2>/dev/null |
        awk '/^[^ ]/ { print $1 }')" -- "${word#"$before"}")
    # The shell takes a colon to end a word, and replaces only what follows it.
    [[ $word != *:* || $COMP_WORDBREAKS != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${word%:*}:"}")
}

_pcp_perfevent() {
    local words at=0 word previous options=
    read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
    [[ ${COMP_LINE:COMP_POINT-1:1} != ' ' ]] || words+=('')
    word=${words[-1]} previous=${words[-2]}
    while [[ $at -lt $((${#words[@]} - 1)) && ${words[at]} != perfevent ]]; do at=$((at + 1)); done

    case $((${#words[@]} - 1 - at)):${words[at + 1]:-}:$previous:$word in
    0:*:pcp:*) options=$(compgen -G "$(pmconfig PCP_BINADM_DIR | cut -d = -f 2)/pcp-*" | sed 's/.*pcp-//') ;;
    0:*) return ;;
    1:*) options='list check reload status stat record report verify tables job index top --help --version' ;;
    *:--sysroot:* | *:--db:* | *:--rules:* | *:--html:* | *:--against:* | *:verify:-c:* | *:tables:--from:* | *:tables:-o:* | *:job:-a:* | *:index:-a:* | *:top:-a:*) return ;;
    *:stat:-[optrxCDI]:* | *:record:-[optmcCDF]:* | *:--output:*) return ;;
    *:check:--fail-on:*) options='error unavailable warning' ;;
    *:record:--call-graph:*) options='fp dwarf' ;;
    *:record:-e:* | *:--event:* | *:stat:-[eM]:* | *:stat:--metrics:*) _pcp_perfevent_events "$word" && return ;;
    *:record:*:-*) options='-o -e -F -c -p -t -a -C -D -g -m -q --output --event --freq --count --pid --tid --all-cpus
        --cpu --delay --call-graph --mmap-pages --quiet --json --help' ;;
    *:record:*) [[ $word == */* ]] || options=$(compgen -c -- "$word") ;;
    *:report:*:-*) options='--callers --folded --html --json --help' ;;
    *:reload:*) options='--json --help' ;;
    *:top:--by:*) options='job cpu package' ;;
    *:top:--sort:*) options='name cpus efficiency waiting clock ghz ipc misses' ;;
    *:top:*:-*) options='--by --sort -s -t -h -a -S -T --json --help' ;;
    *:job:*:-*) options='-a -h --against --attempt --since --until --user --program --node --finding --sort --by --limit
        --html --csv --db --rules --json --help' ;;
    *:index:*:-*) options='-a --db --drop-before --rules --json --help' ;;
    *:list:*:-*) options='--probe --pmus --sysroot --json --help' ;;
    *:check:*:-*) options='--strict --fail-on --sysroot -C --json --help' ;;
    *:status:*:-*) options='-h -t -a -O --json --help' ;;
    *:stat:*:-*) options='-e -M -d -n -p -t -a -C -A -I -D -r -S -o -x --event --metrics --topdown --detailed --null --pid
        --tid --all-cpus --cpu --no-aggr --per-core --per-die --per-socket --per-node --interval-print --interval-count
        --delay --timeout --repeat --pre --post --sync --against --no-reserve --output --append --log-fd
        --field-separator --json --help' ;;
    *:tables:*:-*) options='--from --sysroot -o --json --help' ;;
    *:verify:*:-*) options='-c --json --help' ;;
    *:verify:*) options='instructions cycles page-faults cgroup memory energy' ;;
    *:list:*) _pcp_perfevent_events "$word" && return ;;
    *:stat:*) [[ $word == */* ]] || options=$(compgen -c -- "$word") ;;
    *) return ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
}

complete -o default -F _pcp_perfevent pcp
