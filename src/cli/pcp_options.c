// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/pcp_options.h"

#include "base/clock.h"
#include "render/message.h"

static const struct {
    int letter;
    const char *variable;
    size_t offset;
} known[] = {
    {'a', "PCP_ARCHIVE", offsetof(struct pcp_options, archive)},
    {'h', "PCP_HOST", offsetof(struct pcp_options, host)},
    {'S', "PCP_START_TIME", offsetof(struct pcp_options, start)},
    {'T', "PCP_FINISH_TIME", offsetof(struct pcp_options, finish)},
    {'O', "PCP_ORIGIN_TIME", offsetof(struct pcp_options, origin)},
    {'t', "PCP_INTERVAL", offsetof(struct pcp_options, interval)},
    {'s', "PCP_SAMPLES", offsetof(struct pcp_options, samples)},
    {'Z', "PCP_TIMEZONE", offsetof(struct pcp_options, zone)},
    {'z', "PCP_HOSTZONE", offsetof(struct pcp_options, host_zone)},
};

void pcp_options_set(struct pcp_options *options, int letter, const char *value)
{
    ARRAY_FOREACH (option, known, ARRAY_SIZE(known))
        if (option->letter == letter)
            *(const char **) ((char *) options + option->offset) = value;
}

struct pcp_options pcp_options_inherit(void)
{
    struct pcp_options options = {0};

    ARRAY_FOREACH (option, known, ARRAY_SIZE(known))
        pcp_options_set(&options, option->letter, getenv(option->variable));
    return options;
}

uint64_t pcp_options_interval(const struct pcp_options *options)
{
    pcp_time gap = {1, 0};
    char *error;

    if (options->interval &&
        (pmParseInterval(options->interval, &gap, &error) < 0 || pcp_seconds(&gap) == 0))
        quit(EXIT_USAGE, "-t %s is not an interval; write one like 5 or 200msec",
             options->interval);
    return (uint64_t) (pcp_seconds(&gap) * SECOND);
}

void pcp_options_open(const struct pcp_options *options, struct reader *reader)
{
    AUTO_FREE char *why = NULL;
    AUTO_FREE char *zone = NULL;
    int r;

    if (options->host && options->archive)
        quit(EXIT_USAGE, "give a host or an archive, not both");
    if (options->origin && !options->archive)
        quit(EXIT_USAGE, "-O is for an archive; name one with -a");
    if (reader_open(reader, options->archive, options->host, &why) < 0)
        quit(EXIT_FAILURE, "%s", why);
    zone = options->host_zone ? reader_zone(reader) : text_copy(options->zone);
    if (zone)
        setenv("TZ", zone, true);
    if (!options->archive || (!options->start && !options->finish && !options->origin))
        return;
    r = reader_limit(reader, options->start, options->finish, options->origin, &why);
    if (r < 0)
        quit(r == -EINVAL ? EXIT_USAGE : EXIT_FAILURE, "%s", why);
}
