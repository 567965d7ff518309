// SPDX-License-Identifier: GPL-2.0-or-later
/* Where the report goes. */
#include "tools/stat/stat.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* /dev/stdout may lead to a plain file too, but one that the shell has open. */
static bool can_replace(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat status;

    return real && !text_after(path, "/dev/std") && !strstr(path, "/fd/") &&
           stat(real, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
           access(real, W_OK) == 0 && access(dirname(real), W_OK) == 0;
}

/* An earlier report may be a baseline, so it stays until the new one is whole. */
FILE *output_open(struct stat_options *options)
{
    struct output *output = &options->output;
    bool is_streamed = output->appends || (options->interval > 0 && !options->as_json);

    output->is_held = output->path && !is_streamed && can_replace(output->path);
    if (output->is_held)
        output->stream = xopen_memstream(&output->text, &output->length);
    else if (output->path)
        output->stream = fopen(output->path, output->appends ? "ae" : "we");
    else if (output->fd > 0)
        output->stream = fdopen(output->fd, output->appends ? "a" : "w");
    else
        output->stream = options->as_json ? stdout : stderr;
    if (!output->stream)
        quit(EXIT_USAGE, "cannot write %s: %s", output->path ? output->path : "to --log-fd",
             strerror(errno));
    return output->stream;
}

void output_close(struct output *output)
{
    int r;

    if (!output->is_held)
        return;
    xclose_memstream(output->stream);
    r = file_replace(output->path, output->text);
    if (r < 0)
        quit(EXIT_FAILURE, "cannot write %s, which is as it was: %s", output->path, strerror(-r));
}
