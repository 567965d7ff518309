#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: layers.sh BUILD
# Holds each layer, which is a folder of src/, to the table in docs/architecture.md. Fails if a file
# includes a header, or an object under BUILD uses a symbol, of a layer that the table does not allow.
# Symbols are checked too because a header includes others, and so lets their functions be called.
set -euo pipefail

# The sources pick the objects, since BUILD may still have those of deleted files.
objects=()
while read -r source; do
    [ ! -e "$1/${source%.c}.o" ] || objects+=("${source%.c}.o")
done < <(find src -name '*.c' | sort)
if [ ${#objects[@]} = 0 ]; then
    echo "$1 has no objects to check." >&2
    exit 1
fi

# Each line is "FILE: SYMBOL TYPE ...".
symbols=$(nm -APD --defined-only "$(cc -print-file-name=libpcp.so)" "$(cc -print-file-name=libpcp_pmda.so)" &&
    cd "$1" && nm -APg "${objects[@]}")

# Each line is "FILE: LAYER/HEADER include". The BPF programs have no -Isrc, and so write ../LAYER/.
includes=$(find src -name '*.[ch]' | sort | xargs grep -H '^ *# *include' |
    sed -nE 's,^([^:]*):[^"<]*("(\.\./)*([a-z_]+/[^"]*)"|<(pcp/[^>]*)>).*,\1: \4\5 include,p') || true

awk '
    function complain(message) { print message >"/dev/stderr"; failed = 1 }
    function allows(layer, other) { return index(" " allowed[layer] " ", " " other " ") }

    FILENAME ~ /\.md$/ {
        if (/^\| *`[a-z_]+\/` *\|/ && split($0, cells, "|") == 5) {
            gsub(/[^a-z_]/, "", cells[2])
            gsub(/[^a-z_]+/, " ", cells[4])
            allowed[cells[2]] = cells[2] " " cells[4]
        }
        next
    }
    {
        split($1, path, "/")
        layer = path[1] == "src" ? path[2] : "pcp"
        sub(/@.*/, "", $2)
        if (layer != "pcp" && !(layer in allowed) && !reported[layer]++)
            complain($1 " the layer " layer " has no row in docs/architecture.md")
        if ($3 == "include") {
            split($2, header, "/")
            if (layer in allowed && !allows(layer, header[1]))
                complain($1 " includes " $2 ", but the layer " layer " may not use " header[1])
        } else if ($3 ~ /^[Uvw]$/)
            uses[++n_uses] = $1 " " $2 " " layer
        else
            owners[$2] = owners[$2] " " layer
    }

    # Two programs may each define a symbol of one name.
    function may_use(layer, symbol,    names, i) {
        for (i = split(owners[symbol], names, " "); i > 0; i--)
            if (allows(layer, names[i]))
                return 1
        return 0
    }
    END {
        for (u = 1; u <= n_uses; u++) {
            split(uses[u], use, " ")
            if (use[2] in owners && use[3] in allowed && !may_use(use[3], use[2]))
                complain(use[1] " uses " use[2] ", but the layer " use[3] " may not use" owners[use[2]])
        }
        exit failed
    }' docs/architecture.md - <<<"$symbols${includes:+$'\n'$includes}"
