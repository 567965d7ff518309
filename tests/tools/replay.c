// SPDX-License-Identifier: GPL-2.0-or-later
/* Usage: replay ARCHIVE... Reads every record and does nothing with it, as a floor for timings. */
#include <pcp/pmapi.h>

#include <err.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        int context = pmNewContext(PM_CONTEXT_ARCHIVE, argv[i]);

        if (context < 0)
            errx(EXIT_FAILURE, "%s: %s", argv[i], pmErrStr(context));
        for (pmResult *result; pmFetchArchive(&result) >= 0;)
            pmFreeResult(result);
        pmDestroyContext(context);
    }
    return EXIT_SUCCESS;
}
