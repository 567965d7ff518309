// SPDX-License-Identifier: GPL-2.0-or-later
/* PCP's headers, made to look the same in versions 5 to 7. */
#pragma once

#include <pcp/pmapi.h>

#include <pcp/pmda.h>

#ifndef pmdaResult
#define pmdaResult pmResult
#endif

/* libpcp exports this for libpcp_pmda, but its header is not installed. */
int __pmUnpinPDUBuf(void *handle); // NOLINT(bugprone-reserved-identifier, cert-dcl*)

/* From version 6, libpcp_pmda never frees a store's values. They are all in one buffer. */
static inline void pcp_free_stored_values(pmdaResult *request)
{
    if (request->numpmid > 0 && __pmUnpinPDUBuf(request->vset[0]))
        request->numpmid = 0;
}
