// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The file is lines of fields with a tab between them:
 *
 *     perfevent-tables 1
 *     CPU SOURCE
 *     event|metric NAME PMU DEFINITION SCALE CONSTRAINT GROUPS DESCRIPTION
 *     ...
 *     end CHECKSUM
 */
#include "resolve/tables.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/file.h"

#define MAGIC "perfevent-tables "
#define HEADER MAGIC "1\n"
#define END "end\t%08x\n"
#define IMPORT_AGAIN "run 'pcp perfevent tables' on this host"

static const char *const kind_words[N_TABLE_KINDS] = {"event", "metric"};

/* The addresses of an entry's fields, in the file's order. */
#define FIELDS(entry)                                                                              \
    {                                                                                              \
        &(entry).name, &(entry).pmu, &(entry).definition, &(entry).scale, &(entry).constraint,     \
            &(entry).groups, &(entry).description                                                  \
    }

const char *tables_keep(struct tables *tables, const char *text)
{
    char *copy = xstrdup(text ? text : "");

    for (char *c = copy; *c != '\0'; c++)
        if ((unsigned char) *c < ' ')
            *c = ' ';
    return strings_take(&tables->owned, copy);
}

void tables_add(struct tables *tables, enum table_kind kind, struct table_entry entry)
{
    const char **fields[] = FIELDS(entry);

    ARRAY_FOREACH (field, fields, ARRAY_SIZE(fields))
        **field = tables_keep(tables, **field);
    *ARRAY_APPEND(tables->of_kind[kind].items, tables->of_kind[kind].count) = entry;
}

static int compare_entries(const void *a, const void *b)
{
    const struct table_entry *one = a, *other = b;
    int by_name = strcasecmp(one->name, other->name);

    return by_name != 0 ? by_name : strcmp(one->pmu, other->pmu);
}

struct strings entry_groups(const struct table_entry *entry)
{
    return strings_split(entry->groups, "; ");
}

bool entry_is_in_group(const struct table_entry *entry, const char *group)
{
    AUTO(strings_clear) struct strings groups = entry_groups(entry);

    ARRAY_FOREACH (other, groups.items, groups.count)
        if (strcasecmp(*other, group) == 0)
            return true;
    return false;
}

static void add_groups(struct tables *tables, struct table_entry *entry, const char *groups)
{
    const char *separator = entry->groups[0] != '\0' ? ";" : "";

    if (groups[0] != '\0' && !entry_is_in_group(entry, groups))
        entry->groups =
            strings_take(&tables->owned, xasprintf("%s%s%s", entry->groups, separator, groups));
}

void tables_sort(struct tables *tables)
{
    ARRAY_FOREACH (table, tables->of_kind + 0, N_TABLE_KINDS) {
        size_t n_kept = 0;

        array_sort(table->items, table->count, sizeof(*table->items), compare_entries);
        ARRAY_FOREACH (entry, table->items, table->count) {
            if (n_kept > 0 && compare_entries(&table->items[n_kept - 1], entry) == 0)
                add_groups(tables, &table->items[n_kept - 1], entry->groups);
            else
                table->items[n_kept++] = *entry;
        }
        table->count = n_kept;
    }
}

static int compare_to_name(const void *name, const void *entry)
{
    return strcasecmp(name, ((const struct table_entry *) entry)->name);
}

struct vendor_table tables_find(const struct tables *tables, enum table_kind kind, const char *name)
{
    struct vendor_table all = {0}, found = {0};

    if (tables)
        all = (struct vendor_table){tables->of_kind[kind].items, tables->of_kind[kind].count};
    if (!name)
        return all;
    found.items = array_search(name, all.items, all.count, sizeof(*all.items), compare_to_name);
    if (!found.items)
        return found;
    while (found.items > all.items && compare_to_name(name, found.items - 1) == 0)
        found.items--;
    while (found.items + found.count < all.items + all.count &&
           compare_to_name(name, found.items + found.count) == 0)
        found.count++;
    return found;
}

double entry_scale(const struct table_entry *entry, const char **ret_unit)
{
    char *unit;
    double scale = strtod(entry->scale, &unit);

    *ret_unit = unit + strspn(unit, " ");
    return isfinite(scale) && scale > 0 ? scale : 0;
}

char *tables_format(const struct tables *tables)
{
    char *text = NULL;
    size_t length;
    FILE *out = xopen_memstream(&text, &length);

    fprintf(out, HEADER "%s\t%s\n", tables->cpu, tables->source);
    for (enum table_kind kind = 0; kind < N_TABLE_KINDS; kind++) {
        ARRAY_FOREACH (entry, tables->of_kind[kind].items, tables->of_kind[kind].count) {
            const char **fields[] = FIELDS(*entry);

            fputs(kind_words[kind], out);
            ARRAY_FOREACH (field, fields, ARRAY_SIZE(fields))
                fprintf(out, "\t%s", **field);
            fputc('\n', out);
        }
    }
    if (fflush(out) != 0 || fprintf(out, END, text_hash(text)) < 0)
        out_of_memory();
    xclose_memstream(out);
    return text;
}

/* Cuts off the last line, and tells whether it is what we would write there. */
static bool cut_end(char *text)
{
    size_t length = strlen(text), end_length = strlen("end\t12345678\n");
    AUTO_FREE char *found = NULL;
    AUTO_FREE char *expected = NULL;

    if (length < strlen(HEADER) + end_length)
        return false;
    found = xstrdup(text + length - end_length);
    text[length - end_length] = '\0';
    expected = xasprintf(END, text_hash(text));
    return strcmp(found, expected) == 0;
}

static bool parse_entry(char *line, struct tables *tables)
{
    const char *word = strsep(&line, "\t");
    enum table_kind kind = strcmp(word, kind_words[TABLE_EVENT]) == 0 ? TABLE_EVENT : TABLE_METRIC;
    struct table_entry entry;
    const char **fields[] = FIELDS(entry);

    ARRAY_FOREACH (field, fields, ARRAY_SIZE(fields))
        **field = strsep(&line, "\t");
    if (!entry.description || line || strcmp(word, kind_words[kind]) != 0)
        return false;
    *ARRAY_APPEND(tables->of_kind[kind].items, tables->of_kind[kind].count) = entry;
    return true;
}

static bool parse_body(char *text, struct tables *tables)
{
    char *line = strsep(&text, "\n");

    tables->cpu = strsep(&line, "\t");
    tables->source = line;
    while (text && text[0] != '\0')
        if (!parse_entry(strsep(&text, "\n"), tables))
            return false;
    tables_sort(tables);
    return tables->source != NULL;
}

int tables_parse(char *text, const char *cpu, struct tables *ret, char **why)
{
    const char *version = text_after(text, MAGIC);

    *ret = (struct tables){0};
    strings_take(&ret->owned, text);
    if (!version)
        return fail(why, -EBADMSG, "it is not a file of tables; " IMPORT_AGAIN);
    if (strtoul(version, NULL, 10) > 1)
        return fail(why, -EPROTONOSUPPORT, "a later release has written it; " IMPORT_AGAIN);
    if (!text_after(text, HEADER) || !cut_end(text) || !parse_body(text + strlen(HEADER), ret))
        return fail(why, -EBADMSG, "it is damaged, or has been edited; " IMPORT_AGAIN);
    if (strcmp(ret->cpu, cpu) != 0)
        return fail(why, -EXDEV, "it is for the CPU %.80s, and this one is %s; " IMPORT_AGAIN,
                    ret->cpu, cpu[0] != '\0' ? cpu : "not identified");
    return 0;
}

char *tables_default_path(const char *prefix, const char *var_dir)
{
    AUTO_FREE char *captured = xasprintf("%s/" CAPTURED_TABLES_PATH, prefix);

    if (prefix[0] != '\0' && access(captured, F_OK) == 0)
        return take_pointer(&captured);
    return xasprintf("%s/" TABLES_PATH, var_dir);
}

int tables_read(const char *path, const char *cpu, struct tables *ret, char **why)
{
    char *text = NULL;
    int r = file_read(path, FILE_NO_WAIT, TABLES_MAX_FILE, &text, NULL);

    *ret = (struct tables){0};
    if (r == -EFBIG)
        return fail(why, r, "it is larger than the limit of %d MiB", TABLES_MAX_FILE >> 20);
    if (r < 0)
        return fail(why, r, "%s; %s", strerror(-r),
                    r == -ENOENT ? IMPORT_AGAIN : "make it readable");
    return tables_parse(text, cpu, ret, why);
}

void tables_clear(struct tables *tables)
{
    ARRAY_FOREACH (table, tables->of_kind + 0, N_TABLE_KINDS)
        free(table->items);
    strings_clear(&tables->owned);
    *tables = (struct tables){0};
}
