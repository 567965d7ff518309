#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: score.sh BUILD FOLDER
# Compares each job's first finding with its planted cause, in a folder that run.sh left. It fails
# unless the cause comes first in 95% of the runs, and at most 2% of the healthy jobs have a finding.
set -euo pipefail

"$1/pcp-perfevent" job --json -a "$2/archive" |
    jq -r '.jobs[] | [.id, (.findings | map(select(.state == "found"))[0].name // "healthy")] | @tsv' |
    awk '
    FILENAME == "-" { first["job " $1] = $2; next }
    {
        got = ("job " $1) in first ? first["job " $1] : "no report"
        runs[$2]++
        if (got == $2)
            right[$2]++
        else
            misses = misses sprintf("Missed: %s, %s at %s (job %s) gave %s\n", $2, $3, $4, $1, got)
    }
    END {
        row = "%-16s %5s %11s\n"
        printf row, "Cause", "Runs", "Came first"
        fflush()
        for (cause in runs) {
            if (cause == "healthy")
                continue
            printf row, cause, runs[cause], right[cause] + 0 | "sort"
            planted += runs[cause]
            found += right[cause]
        }
        close("sort")
        healthy = runs["healthy"]
        alarms = healthy - right["healthy"]
        printf row, "All", planted, found + 0
        printf "%d of %d healthy jobs have a finding.\n%s", alarms, healthy, misses
        exit !(planted > 0 && healthy > 0 && 100 * found >= 95 * planted && 100 * alarms <= 2 * healthy)
    }' - "$2/jobs"
