// SPDX-License-Identifier: GPL-2.0-or-later
/* PCP's client calls, by the names of version 7, with the finest times that each version has. */
#pragma once

#include <pcp/pmapi.h>

/* Version 5 declares some of the HighRes calls, but its library lacks them. */
#if PM_VERSION_CURRENT < PM_VERSION(6, 0, 0)
typedef struct timeval pcp_time;
#define pcp_seconds pmtimevalToReal
#define pcp_time_from pmtimevalFromReal
#define pcp_label_start(label) ((label).ll_start)
#define pmLookupName(count, names, pmids) pmLookupName(count, (void *) (names), pmids)
#else
typedef struct timespec pcp_time;
#define pcp_seconds pmtimespecToReal
#define pcp_time_from pmtimespecFromReal
#define pcp_label_start(label) ((label).start)
#endif

/* Version 6's plain calls round down to microseconds, and so miss an archive's last record. */
#if PM_VERSION_CURRENT >= PM_VERSION(6, 0, 0) && !defined(PMAPI_VERSION_4)
#define pmFetch pmFetchHighRes
#define pmFetchArchive pmFetchHighResArchive
#define pmFreeResult pmFreeHighResResult
#define pmGetArchiveEnd pmGetHighResArchiveEnd
#define pmGetArchiveLabel pmGetHighResArchiveLabel
#define pmLogLabel pmHighResLogLabel
#define pmParseInterval pmParseHighResInterval
#define pmParseTimeWindow pmParseHighResTimeWindow
#define pmResult pmHighResResult
#define pmSetMode pmSetModeHighRes
#define pmStore pmStoreHighRes
#endif
