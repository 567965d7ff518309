// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A reading interrupts the CPUs, and fine readings of energy give away what other users compute.
 * pmcd also serves one request at a time, so whatever one client takes, the others wait for.
 */
#include "agent/agent.h"

#include <inttypes.h>
#include <pwd.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/drivers.h"

#define LOG_GAP (60 * SECOND)

/* A request that takes less CPU time, as a refusal does, is not charged for its time. */
#define FREE_TIME (MILLISECOND / 4)

enum {
    COUNTS_PER_SECOND = 100,
    ENERGY_PER_SECOND = 20,
    TIME_DIVISOR = 5, /* A user may have a fifth of the agent's time. */
    MAX_SLOWDOWN = 10,

    /* pminfo fetches 128 metrics at a time, and an event has up to 6. */
    EVENTS_PER_FETCH = 20,

    MAX_ACCOUNTS = 1024,
    MAX_KEPT = 64 << 20,
};

/* Each use puts off the time when an allowance is whole again. A burst runs ahead of the clock. */
struct account {
    struct user user;
    uint64_t whole_at[N_ALLOWANCES];
    int last_client;
};

/* A user with a range in /etc/subuid can run under each of its thousands of uids. */
static bool is_subordinate(uint64_t uid)
{
    AUTO_FREE char *text = NULL;

    sysroot_read(&the_agent.root, &text, "/etc/subuid");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *first_text = strsep(&line, ":") ? strsep(&line, ":") : NULL;
        uint64_t first, count;

        if (line && parse_u64(first_text, &first) == 0 && parse_u64(line, &count) == 0 &&
            uid >= first && uid - first < count)
            return true;
    }
    return false;
}

/* pmcd has these from the kernel, or the uid from a login. A client can set only its container. */
void limits_identify(struct client *client, int attribute, const char *value)
{
    uint64_t number;

    if (parse_u64(value, &number) < 0)
        return;
    if (attribute == PMDA_ATTR_PROCESSID)
        client->pid = (int) number;
    if (attribute == PMDA_ATTR_USERID) {
        client->is_root = number == 0;
        client->user.uid = client->is_root || is_subordinate(number) ? 0 : (unsigned) number;
    }
}

/* 0 if PCP's user does not exist. */
static uid_t pcp_uid(void)
{
    static uid_t uid;
    static bool is_known;

    if (!is_known) {
        const struct passwd *entry = getpwnam(pmGetConfig("PCP_USER"));

        uid = entry ? entry->pw_uid : 0;
        is_known = true;
    }
    return uid;
}

/*
 * PCP's user also runs pmproxy, which fetches for anyone. But only a pmlogger names a file after
 * its pid in this folder, where other users cannot write. Unlike /proc, it is never hidden.
 */
static bool is_hosts_logger(const struct client *client)
{
    AUTO_FREE char *path = NULL;

    if (client->user.uid == 0 || client->user.uid != pcp_uid())
        return false;
    path = xasprintf("%s/pmlogger/%d", pmGetConfig("PCP_TMP_DIR"), client->pid);
    return access(path, F_OK) == 0;
}

static bool users_equal(struct user a, struct user b)
{
    return a.uid == b.uid && a.logger_pid == b.logger_pid;
}

static bool is_idle(const struct account *account, uint64_t now)
{
    ARRAY_FOREACH (whole_at, account->whole_at + 0, N_ALLOWANCES)
        if (*whole_at > now)
            return false;
    return true;
}

/* An account whose allowances are whole is as good as a new one. */
static struct account *find_idle(const struct limits *limits)
{
    uint64_t now = clock_now();

    ARRAY_FOREACH (account, limits->accounts + 1, limits->n_accounts - 1)
        if (is_idle(account, now))
            return account;
    return NULL;
}

/* The first is for the clients with no known user, and for users who find the table full. */
static struct account *account_of(const struct client *client)
{
    struct limits *limits = &the_agent.limits;
    struct account *account;

    if (limits->n_accounts == 0)
        (void) ARRAY_APPEND(limits->accounts, limits->n_accounts);
    ARRAY_FOREACH (known, limits->accounts, limits->n_accounts)
        if (users_equal(known->user, client->user))
            return known;
    account = limits->n_accounts < MAX_ACCOUNTS ? ARRAY_APPEND(limits->accounts, limits->n_accounts)
                                                : find_idle(limits);
    if (!account)
        return &limits->accounts[0];
    *account = (struct account){client->user, .last_client = client_number(client)};
    return account;
}

/* The encoding does not depend on how the event was spelled. */
static bool measures_energy(const struct encoding *encoding)
{
    const struct driver *driver = encoding->pmu ? encoding->pmu->driver : NULL;
    const char *unit = encoding->scale_unit;

    if (encoding->kind == ENCODING_RAPL)
        return encoding->rapl < RAPL_THERMAL_SPEC;
    return (driver && driver->is_energy) ||
           (unit && (strcasestr(unit, "joule") || strcasestr(unit, "watt")));
}

static unsigned cost_of_event(const struct series *event)
{
    if (!event->group)
        return 0;
    return 1U << (measures_energy(&event->event->encoding) ? ALLOWANCE_ENERGY : ALLOWANCE_COUNTS);
}

/* A site may fill the standard name from a meter that the agent does not know for one. */
static bool uses_joules(const struct series *series)
{
    if (series->formula)
        ARRAY_FOREACH (operand, series->formula->operands, series->formula->n_operands)
            if (text_equal(operand->derived, "joules"))
                return true;
    return series->kind == SERIES_DERIVED && text_equal(series->name, "joules");
}

unsigned limits_cost_of(const struct series *series)
{
    unsigned cost = cost_of_event(series);

    ARRAY_FOREACH (member, series->members, series->n_members)
        cost |= cost_of_event(member->event);
    return cost != 0 && uses_joules(series) ? cost | 1U << ALLOWANCE_ENERGY : cost;
}

/* How far ahead of the clock a user may be. For counts, that has room for a whole scrape. */
static uint64_t burst_of(enum allowance allowance)
{
    const struct plan *plan = the_agent.plan;
    size_t n_fetches = (plan->events.count + plan->n_derived + plan->n_formulas) / EVENTS_PER_FETCH;

    if (allowance == ALLOWANCE_COUNTS)
        return SECOND + n_fetches * SECOND / COUNTS_PER_SECOND;
    return allowance == ALLOWANCE_ENERGY ? SECOND : SECOND / 2;
}

static void charge(struct account *account, enum allowance allowance, uint64_t span)
{
    uint64_t now = clock_now();

    account->whole_at[allowance] = MAX(account->whole_at[allowance], now) + span;
}

/* What one reading is charged. A request's time is known only afterwards. */
static const uint64_t reading_spans[N_ALLOWANCES] = {
    [ALLOWANCE_COUNTS] = SECOND / COUNTS_PER_SECOND,
    [ALLOWANCE_ENERGY] = SECOND / ENERGY_PER_SECOND,
};

static bool has_room(const struct account *account, enum allowance allowance)
{
    return account->whole_at[allowance] + reading_spans[allowance] <=
           clock_now() + burst_of(allowance);
}

unsigned limits_exhausted(const struct client *client)
{
    const struct account *account = account_of(client);
    unsigned exhausted = 0;

    for (enum allowance allowance = 0; allowance < ALLOWANCE_TIME; allowance++)
        if (!has_room(account, allowance))
            exhausted |= 1U << allowance;
    return exhausted;
}

void limits_charge_reading(const struct client *client, unsigned allowances)
{
    for (enum allowance allowance = 0; allowance < ALLOWANCE_TIME; allowance++)
        if (allowances >> allowance & 1)
            charge(account_of(client), allowance, reading_spans[allowance]);
}

/*
 * pmcd takes its connections in turn, so one alone delays the others by just one request. Time is
 * charged only when a user's requests come from several.
 */
bool limits_begin_request(struct client *client)
{
    struct limits *limits = &the_agent.limits;
    struct account *account;

    if (client->is_root)
        return true;
    if (client->user.logger_pid == 0 && is_hosts_logger(client))
        client->user.logger_pid = client->pid;
    account = account_of(client);
    if (!has_room(account, ALLOWANCE_TIME)) {
        limits_note_refusal(client, 1U << ALLOWANCE_TIME);
        return false;
    }
    if (account->last_client != client_number(client)) {
        account->last_client = client_number(client);
        limits->timed = account;
        limits->began_at = clock_now();
        limits->cpu_time_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    }
    return true;
}

/* The others wait for the time on the clock. But a small request that is preempted is not at fault.
 */
void limits_end_request(void)
{
    struct limits *limits = &the_agent.limits;
    struct account *account = take_pointer(&limits->timed);
    uint64_t cpu_time, elapsed;

    if (!account)
        return;
    cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID) - limits->cpu_time_before;
    elapsed = clock_now() - limits->began_at;
    if (cpu_time > FREE_TIME)
        charge(account, ALLOWANCE_TIME, TIME_DIVISOR * MIN(elapsed, MAX_SLOWDOWN * cpu_time));
}

static char *describe_user(const struct client *client)
{
    if (client->user.uid == 0)
        return xstrdup("a client with no known user");
    return xasprintf("uid %u (pid %d)", client->user.uid, client->pid);
}

static char *describe_limit(unsigned allowances)
{
    if (allowances >> ALLOWANCE_TIME & 1)
        return xasprintf("1/%d of the agent's time", TIME_DIVISOR);
    if (allowances >> ALLOWANCE_ENERGY & 1)
        return xasprintf("%d readings of energy a second", ENERGY_PER_SECOND);
    return xasprintf("%d readings of counts a second", COUNTS_PER_SECOND);
}

void limits_note_refusal(const struct client *client, unsigned allowances)
{
    struct limits *limits = &the_agent.limits;
    AUTO_FREE char *user = NULL;
    AUTO_FREE char *limit = NULL;

    limits->n_refused++;
    if (clock_now() < limits->next_log)
        return;
    limits->next_log = clock_now() + LOG_GAP;
    user = describe_user(client);
    limit = describe_limit(allowances);
    pmNotifyErr(LOG_WARNING,
                "refused %s, who is past the limit of %s; one refusal a minute is logged, and "
                "perfevent.refused counts them all",
                user, limit);
}

static size_t kept_for(struct user user, const struct client *but)
{
    size_t kept = 0;

    ARRAY_FOREACH (client, the_agent.clients, the_agent.n_clients)
        if (client != but && users_equal(client->user, user))
            kept += client->kept;
    return kept;
}

/* Forgets the clients, but one, of the user for whom most is kept. False if there are none. */
static bool forget_largest_user(const struct client *but)
{
    struct user largest = {0};
    size_t most = 0;

    ARRAY_FOREACH (client, the_agent.clients, the_agent.n_clients) {
        size_t kept = client->kept > 0 ? kept_for(client->user, but) : 0;

        if (kept > most) {
            largest = client->user;
            most = kept;
        }
    }
    ARRAY_FOREACH (client, the_agent.clients, the_agent.n_clients)
        if (client != but && client->kept > 0 && users_equal(client->user, largest))
            client_forget(client);
    return most > 0;
}

static size_t kept_in_all(void)
{
    size_t kept = 0;

    ARRAY_FOREACH (client, the_agent.clients, the_agent.n_clients)
        kept += client->kept;
    return kept;
}

void limits_trim_memory(struct client *client)
{
    if (client->is_root || client->user.logger_pid != 0)
        return;
    client->kept = client->n_gaps_told * sizeof(*client->gaps_told) +
                   engine_client_memory(the_agent.engine, client_number(client));
    while (kept_in_all() > MAX_KEPT)
        if (!forget_largest_user(client))
            return;
}
