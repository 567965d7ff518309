// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the configuration, and decides which text of each file is to be in force. */
#include "agent/agent.h"

enum {
    MAX_ATTEMPTS = 3, /* Planning can take a second, and pmcd waits only five for an answer. */
    MAX_REPORTED = 20,
};

static void setup_clear(struct setup *setup)
{
    plan_free(setup->plan);
    diags_clear(&setup->diags);
    config_free(setup->config);
    *setup = (struct setup){0};
}

static struct setup set_up(const struct agent *agent, struct config_files files,
                           const struct host *host)
{
    struct setup setup = {0};

    setup.config = config_of_files(files, &setup.diags);
    setup.plan = agent_plan(agent, setup.config, host, &setup.diags);
    return setup;
}

/* Adds to the reason, and logs it if the agent runs already. */
static void report(struct agent *agent, const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    struct reading *reading = &agent->reading;

    if (reading->n_reported++ < MAX_REPORTED)
        text_append(&reading->reason, "\n", "%s", printable);
    if (agent->config)
        pmNotifyErr(LOG_ERR, "%s", printable);
}

/* Reports the errors that `known` lacks. It may be NULL. */
static void report_errors(struct agent *agent, const struct diags *diags, const struct diags *known)
{
    AUTO(map_clear) struct map old = {0};

    if (known)
        ARRAY_FOREACH (diag, known->items, known->count)
            map_add(&old, diag->text, diag);
    ARRAY_FOREACH (diag, diags->items, diags->count) {
        AUTO_FREE char *place = origin_format(diag->origin);
        AUTO_FREE char *message = xasprintf("%s: %s", place, diag->text);

        if (diag->severity == DIAG_ERROR && !map_get(&old, diag->text))
            report(agent, message);
    }
}

/* A file that was not edited may keep the errors that it had when the agent started. */
static bool has_new_errors(const struct agent *agent, const struct setup *setup,
                           const struct config_file *file)
{
    bool is_unchanged = config_file_is_in(file, &agent->config->files);

    return diags_count_in(&setup->diags, DIAG_ERROR, file->path) >
           (is_unchanged ? diags_count_in(&agent->errors, DIAG_ERROR, file->path) : 0);
}

/* Returns how many files have new errors. Each that was edited gets its running text back. */
static unsigned revert_faulty(const struct agent *agent, const struct setup *setup,
                              struct config_files *files)
{
    const struct config_files *tried = &setup->config->files;
    unsigned count = 0;

    ARRAY_FOREACH (file, tried->items, tried->count) {
        if (!has_new_errors(agent, setup, file))
            continue;
        config_files_revert(files, file->path, &agent->config->files);
        count++;
    }
    return count;
}

static size_t count_differences(const struct config_files *a, const struct config_files *b)
{
    AUTO(strings_clear) struct strings paths = config_files_compare(a, b);

    return paths.count;
}

/* False if no mixture of the new and the running texts is both sound and new. */
static bool find_sound_mixture(struct agent *agent, const struct host *host, struct setup *setup)
{
    for (unsigned attempt = 1;; attempt++) {
        AUTO(config_files_clear)
        struct config_files files = config_files_copy(&setup->config->files);
        struct setup next;

        if (revert_faulty(agent, setup, &files) == 0)
            return true;
        if (attempt == MAX_ATTEMPTS || count_differences(&files, &setup->config->files) == 0 ||
            count_differences(&files, &agent->config->files) == 0)
            return false;
        next = set_up(agent, config_files_copy(&files), host);
        report_errors(agent, &next.diags, &setup->diags);
        setup_clear(setup);
        *setup = next;
    }
}

/* Drop-ins that cannot be found, as when the main file's link dangles, have not been removed. */
static bool may_lack_drop_ins(const struct agent *agent, const struct config_files *files)
{
    ARRAY_FOREACH (file, files->items, files->count)
        if (file->error && (file == files->items || file->is_folder) &&
            !config_file_is_in(file, &agent->config->files))
            return true;
    return false;
}

static void note_stale(struct agent *agent, const struct config_files *on_disk,
                       const struct config *in_force)
{
    AUTO(strings_clear) struct strings stale = config_files_compare(on_disk, &in_force->files);

    agent->reading.n_stale = (unsigned) stale.count;
    ARRAY_FOREACH (path, stale.items, stale.count) {
        AUTO_FREE char *printable = text_printable(*path);

        pmNotifyErr(LOG_ERR, "%s: not reloaded, so the running configuration stays", printable);
    }
}

static void keep_errors(struct agent *agent, const struct diags *diags)
{
    diags_clear(&agent->errors);
    ARRAY_FOREACH (diag, diags->items, diags->count)
        if (diag->severity == DIAG_ERROR)
            diag_add(&agent->errors, DIAG_ERROR, diag->origin, "%s", diag->text);
}

/* At the start a bad line costs only itself. Later, a file's running text is the safer one. */
struct setup reload_read(struct agent *agent, const struct host *host)
{
    AUTO(config_files_clear)
    struct config_files on_disk = config_files_read(agent->config_path, FILE_NO_WAIT);
    struct setup setup = set_up(agent, config_files_copy(&on_disk), host);
    struct reading *reading = &agent->reading;

    free(reading->reason);
    *reading = (struct reading){diags_count(&setup.diags, DIAG_ERROR)};
    report_errors(agent, &setup.diags, NULL);
    if (host->fault)
        report(agent, host->fault);

    if (agent->config && (host->fault || may_lack_drop_ins(agent, &on_disk) ||
                          !find_sound_mixture(agent, host, &setup)))
        setup_clear(&setup);
    else
        keep_errors(agent, &setup.diags);
    note_stale(agent, &on_disk, setup.config ? setup.config : agent->config);
    return setup;
}

char *reload_list_differences(const struct agent *agent)
{
    AUTO(config_files_clear)
    struct config_files on_disk = config_files_read(agent->config_path, FILE_NO_WAIT);
    AUTO(strings_clear)
    struct strings paths = config_files_compare(&on_disk, &agent->config->files);
    char *text = NULL;

    ARRAY_FOREACH (path, paths.items, paths.count) {
        AUTO_FREE char *printable = text_printable(*path);

        text_append(&text, "\n", "%s", printable);
    }
    return text ? text : xstrdup("");
}
