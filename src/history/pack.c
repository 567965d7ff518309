// SPDX-License-Identifier: GPL-2.0-or-later
/* Each function both writes and reads its part, so that the two cannot disagree. */
#include "history/pack.h"

#include <endian.h>
#include <zstd.h>

enum {
    MAX_UNPACKED = 1 << 28
};

struct codec {
    struct ledger *ledger; /* NULL when it is writing. */
    char *bytes;
    size_t size, position;
    bool has_failed;
};

/* After a failure, it reads zeroes. */
static void code_bytes(struct codec *codec, void *bytes, size_t size)
{
    if (size > codec->size - codec->position && codec->ledger) {
        codec->has_failed = true;
        memset(bytes, 0, size);
        return;
    }
    if (size > codec->size - codec->position) {
        codec->size = 2 * (codec->position + size) + 4096;
        codec->bytes = xreallocarray(codec->bytes, codec->size, 1);
    }
    if (!codec->bytes || !bytes)
        return;
    if (codec->ledger)
        memcpy(bytes, codec->bytes + codec->position, size);
    else
        memcpy(codec->bytes + codec->position, bytes, size);
    codec->position += size;
}

static uint32_t code_number(struct codec *codec, size_t number)
{
    uint32_t stored = htole32((uint32_t) number);

    code_bytes(codec, &stored, sizeof(stored));
    return le32toh(stored);
}

/* Of things that each take at least a byte. */
static size_t code_length(struct codec *codec, size_t length)
{
    length = code_number(codec, length);
    codec->has_failed |= codec->ledger && length > codec->size - codec->position;
    return codec->has_failed ? 0 : length;
}

static void code_double(struct codec *codec, double *value)
{
    uint64_t bits;

    memcpy(&bits, value, sizeof(bits));
    bits = htole64(bits);
    code_bytes(codec, &bits, sizeof(bits));
    bits = le64toh(bits);
    memcpy(value, &bits, sizeof(bits));
}

#define CODE_DOUBLES(codec, ...) code_doubles(codec, (double *[]){__VA_ARGS__, NULL})
static void code_doubles(struct codec *codec, double **values)
{
    for (; *values; values++)
        code_double(codec, *values);
}

/* Two doubles hold any 64-bit count exactly. */
static void code_count(struct codec *codec, long double *value)
{
    double most = (double) *value, rest = isfinite(most) ? (double) (*value - most) : 0;

    CODE_DOUBLES(codec, &most, &rest);
    *value = (long double) most + rest;
}

/* It may be NULL. */
static void code_text(struct codec *codec, char **text)
{
    size_t size = code_length(codec, *text ? strlen(*text) + 1 : 0);

    if (codec->ledger)
        *text = size > 0 ? xcalloc(size + 1, 1) : NULL;
    if (size > 0)
        code_bytes(codec, *text, size);
}

/* For one that is borrowed: it gives a copy of the text, or of the text that it reads. */
static char *code_copy(struct codec *codec, const char *text)
{
    char *copy = codec->ledger ? NULL : text_copy(text);

    code_text(codec, &copy);
    return copy;
}

static void code_name(struct codec *codec, const char **name)
{
    AUTO_FREE char *copy = code_copy(codec, *name);

    if (codec->ledger)
        *name = ledger_name(codec->ledger, copy);
}

static void code_host(struct codec *codec, struct job_node *node, const char **host)
{
    AUTO_FREE char *copy = code_copy(codec, *host);

    if (codec->ledger)
        *host = node_name(node, copy ? copy : "");
}

static void *code_array(struct codec *codec, void *items, size_t *count, size_t size)
{
    size_t length = code_length(codec, *count);

    for (*count = codec->ledger ? 0 : length; *count < length; ++*count)
        items = array_grow(items, *count, size);
    return items;
}

/* Codes the array's length, and then loops over its elements. */
#define CODE_EACH(item, codec, array, count)                                                       \
    (array) = code_array(codec, array, &(count), sizeof(*(array)));                                \
    ARRAY_FOREACH (item, array, count)

/* A fact goes by its name, so that the table of fields is free to change. */
static const char *fact_name(size_t index)
{
    return job_fields[index].metric ? job_fields[index].metric : job_fields[index].key;
}

static void code_facts(struct codec *codec, long double *facts)
{
    for (size_t i = 0; !codec->ledger && i < n_job_fields; i++) {
        if (!isnan(facts[i]) && fact_name(i)) {
            code_number(codec, text_hash(fact_name(i)));
            code_count(codec, &facts[i]);
        }
    }
    for (uint32_t hash; (hash = code_number(codec, 0)) != 0;) {
        long double value = NAN;

        code_count(codec, &value);
        for (size_t i = 0; i < n_job_fields; i++)
            if (fact_name(i) && text_hash(fact_name(i)) == hash)
                facts[i] = value;
    }
}

static void code_words(struct codec *codec, const struct word *table, unsigned count,
                       unsigned *bits)
{
    AUTO_FREE char *words = codec->ledger ? NULL : words_format(table, count, *bits);

    code_text(codec, &words);
    if (codec->ledger)
        *bits = words_parse(table, count, words, 0);
}

static void code_record(struct codec *codec, struct job_record *record)
{
    code_facts(codec, record->facts);
    CODE_DOUBLES(codec, &record->from, &record->to);
    code_words(codec, gap_kinds, N_GAPS, &record->gaps);
    code_words(codec, lack_kinds, N_LACKS, &record->lacks);
    record->doubts = code_number(codec, record->doubts);
    ARRAY_FOREACH (list, record->lists + 0, N_JOB_LISTS)
        code_text(codec, list);
    CODE_EACH (count, codec, record->counts, record->n_counts) {
        code_name(codec, &count->name);
        code_name(codec, &count->cache_level);
        code_count(codec, &count->figure.value);
        CODE_DOUBLES(codec, &count->figure.duty, &count->time);
        codec->has_failed |= !count->name || !strchr(count->name, '.');
    }
}

static void code_level(struct codec *codec, float *level)
{
    uint32_t bits;
    uint16_t stored;

    memcpy(&bits, level, sizeof(bits));
    stored = htole16((uint16_t) (bits >> LEVEL_SHIFT));
    code_bytes(codec, &stored, sizeof(stored));
    bits = (uint32_t) le16toh(stored) << LEVEL_SHIFT;
    memcpy(level, &bits, sizeof(bits));
}

/* Each channel's values lie together, since like values compress better. */
static void code_timeline(struct codec *codec, struct timeline *timeline)
{
    struct life_totals *totals = &timeline->totals;

    CODE_DOUBLES(codec, &timeline->from, &timeline->active_at, &timeline->stall.from,
                 &timeline->stall.to, &totals->cpu_time, &totals->cpu_waits, &totals->io_waits,
                 &totals->instructions, &totals->cycles);
    timeline->n_samples = code_number(codec, timeline->n_samples);
    CODE_EACH (mark, codec, timeline->steps, timeline->n_steps) {
        code_bytes(codec, mark->name, sizeof(mark->name) - 1);
        code_double(codec, &mark->time);
    }
    CODE_EACH (span, codec, timeline->spans, timeline->n_spans) {
        code_double(codec, &span->to);
    }
    for (enum channel channel = 0; channel < N_CHANNELS; channel++) {
        ARRAY_FOREACH (span, timeline->spans, timeline->n_spans) {
            code_level(codec, &span->levels[channel].mean);
            code_level(codec, &span->levels[channel].low);
            code_level(codec, &span->levels[channel].high);
        }
    }
}

static void code_life(struct codec *codec, struct job_life *life)
{
    struct energy_sums *energy = &life->energy;

    code_host(codec, life->node, &life->host);
    code_name(codec, &life->cpu_model);
    life->first_step = (int32_t) code_number(codec, (uint32_t) life->first_step);
    code_count(codec, &life->cgroup_id);
    CODE_DOUBLES(codec, &life->agent, &life->first_seen, &life->last_seen, &life->ran_until,
                 &life->unwatched, &energy->seconds, &energy->by_use, &energy->by_allocation,
                 &energy->joules_by_use);
    for (enum node_track track = 0; track < N_NODE_TRACKS; track++)
        CODE_DOUBLES(codec, &life->charged[track].growth, &life->charged[track].until);
    code_record(codec, &life->latest);
    if (code_number(codec, life->earlier.facts != NULL)) {
        if (codec->ledger)
            life->earlier = job_record_new();
        code_record(codec, &life->earlier);
    }
    code_timeline(codec, &life->timeline);
}

static void code_periods(struct codec *codec, struct periods *periods)
{
    CODE_EACH (period, codec, periods->items, periods->count) {
        CODE_DOUBLES(codec, &period->from, &period->to);
    }
}

static void code_track(struct codec *codec, struct track *track)
{
    code_double(codec, &track->last_value);
    track->is_broken = code_number(codec, track->is_broken);
    CODE_EACH (point, codec, track->points, track->count) {
        CODE_DOUBLES(codec, &point->time, &point->total);
        point->n_breaks = code_number(codec, point->n_breaks);
    }
}

static void code_definition(struct codec *codec, struct dated_definition *dated)
{
    const struct definition *known = codec->ledger ? &(struct definition){0} : dated->definition;
    AUTO_FREE char *name = code_copy(codec, known->name);
    AUTO_FREE char *text = code_copy(codec, known->text);
    AUTO_FREE char *unit = code_copy(codec, known->unit);

    code_double(codec, &dated->since);
    if (codec->ledger)
        dated->definition = definition_of(name ? name : "", text ? text : "", unit);
}

static void code_listed(struct codec *codec, struct listed_cgroup *listed)
{
    listed->instance = (int32_t) code_number(codec, (uint32_t) listed->instance);
    code_text(codec, &listed->path);
    code_count(codec, &listed->cputime);
}

static void code_node(struct codec *codec, struct job_node *node)
{
    for (size_t i = 0, count = code_length(codec, node->names.count); i < count; i++)
        code_host(codec, node, &(const char *){codec->ledger ? NULL : node->names.items[i]});
    code_host(codec, node, &node->name);
    code_text(codec, &node->machine);
    code_name(codec, &node->cpu_model);
    CODE_DOUBLES(codec, &node->archive_start, &node->reached, &node->agent, &node->last_time,
                 &node->interval, &node->forgot_at, &node->idle_watts, &node->n_cpus);
    node->is_share_of_jobs = code_number(codec, node->is_share_of_jobs);
    code_periods(codec, &node->watched);
    code_periods(codec, &node->heard);
    code_periods(codec, &node->read);
    CODE_EACH (agent, codec, node->agents, node->n_agents) {
        code_double(codec, agent);
    }
    CODE_EACH (dated, codec, node->formulas, node->n_formulas) {
        code_definition(codec, dated);
    }
    ARRAY_FOREACH (track, node->tracks + 0, N_NODE_TRACKS)
        code_track(codec, track);
    for (enum job_domain domain = 0; domain < N_JOB_DOMAINS; domain++) {
        CODE_EACH (listed, codec, node->listed[domain].items, node->listed[domain].count) {
            code_listed(codec, listed);
        }
    }
}

static void codec_clear(struct codec *codec)
{
    free(codec->bytes);
}

/* With a checksum, so that damage is found and not believed. */
static struct bytes compress(const struct codec *codec)
{
    static ZSTD_CCtx *context;
    struct bytes packed = {.size = ZSTD_compressBound(codec->position)};

    if (!context) {
        context = ZSTD_createCCtx();
        if (!context)
            out_of_memory();
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
    }
    packed.data = xreallocarray(NULL, packed.size, 1);
    packed.size = ZSTD_compress2(context, packed.data, packed.size, codec->bytes, codec->position);
    if (ZSTD_isError(packed.size))
        out_of_memory();
    return packed;
}

static struct codec decompress(struct ledger *ledger, const void *data, size_t size)
{
    static ZSTD_DCtx *context;
    unsigned long long length = ZSTD_getFrameContentSize(data, size);
    struct codec codec = {ledger, .has_failed = true};

    if (!context && !(context = ZSTD_createDCtx()))
        out_of_memory();
    if (length > MAX_UNPACKED)
        return codec;
    codec.bytes = xreallocarray(NULL, (size_t) length + 1, 1);
    codec.has_failed =
        ZSTD_decompressDCtx(context, codec.bytes, (size_t) length, data, size) != length;
    codec.size = codec.has_failed ? 0 : (size_t) length;
    return codec;
}

struct bytes life_pack(struct job_life *life)
{
    AUTO(codec_clear) struct codec codec = {0};

    code_text(&codec, &life->path);
    code_life(&codec, life);
    return compress(&codec);
}

struct job_life *life_unpack(struct ledger *ledger, struct job_node *node, const void *data,
                             size_t size)
{
    AUTO(codec_clear) struct codec codec = decompress(ledger, data, size);
    AUTO_FREE char *path = code_copy(&codec, NULL);
    struct job_life *life = path ? ledger_add_life(ledger, node, path) : NULL;

    if (life)
        code_life(&codec, life);
    return codec.has_failed ? NULL : life;
}

struct bytes node_pack(struct job_node *node)
{
    AUTO(codec_clear) struct codec codec = {0};

    code_node(&codec, node);
    return compress(&codec);
}

struct job_node *node_unpack(struct ledger *ledger, const void *data, size_t size)
{
    AUTO(codec_clear) struct codec codec = decompress(ledger, data, size);
    struct job_node *node = node_add(ledger);

    code_node(&codec, node);
    return codec.has_failed ? NULL : node;
}
