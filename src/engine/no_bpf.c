// SPDX-License-Identifier: GPL-2.0-or-later
/* Why BPF is not in use, in words, and the remedy. */
#include "engine/internal.h"

#include <string.h>

#include "os/caller.h"

#define NO_LOOP "this kernel lacks bpf_loop; use Linux 5.17, RHEL 9.2 or later"

/* What the verifier or libbpf says on kernels that are known to refuse the programs. */
static const struct known_cause {
    const char *words;
    const char *advice;
} known_causes[] = {
    {"bpf_perf_event_read_value",
     "this kernel keeps that helper from BPF programs, as Linux 6.12.122 does by mistake; boot "
     "another release, such as 6.12.123"},
    {"#181", NO_LOOP},               /* The helper's number. */
    {"number of subprogs", NO_LOOP}, /* Linux before 5.13 knows no callbacks at all. */
    {"kernel BTF", "the kernel has no BTF; use one built with CONFIG_DEBUG_INFO_BTF"},
};

static bool is_locked_down(const struct sysroot *root)
{
    AUTO_FREE char *modes = NULL;

    return sysroot_read(root, &modes, "/sys/kernel/security/lockdown") == 0 &&
           strstr(modes, "[confidentiality]");
}

/* NULL if the cause is not known. */
static const char *advise(const struct sysroot *root, int error, const char *words)
{
    ARRAY_FOREACH (known, known_causes, ARRAY_SIZE(known_causes))
        if (strstr(words, known->words))
            return known->advice;
    if (error == -EINVAL && is_locked_down(root))
        return "lockdown=confidentiality keeps BPF from reading the kernel's memory; boot with "
               "lockdown=integrity";
    if (selinux_may_have_denied(root, error))
        return "BPF is not permitted; it needs CAP_BPF and CAP_PERFMON, or else " SELINUX_ADVICE;
    if (error == -EPERM)
        return "BPF is not permitted; it needs CAP_BPF and CAP_PERFMON, and leave from any "
               "security module or seccomp filter";
    if (error == -ENOSYS)
        return "this kernel has no BPF; use one built with CONFIG_BPF_SYSCALL";
    return NULL;
}

char *engine_explain_no_bpf(const struct sysroot *root, int error)
{
    AUTO_FREE char *complaint = bpf_take_complaint();
    char *text = complaint ? text_printable(complaint)
                           : xasprintf("the kernel says \"%s\"", strerror(-error));
    const char *advice = advise(root, error, text);

    if (advice)
        text_append(&text, "; ", "%s", advice);
    return text;
}

const char *engine_why_no_bpf(const struct engine *engine)
{
    if (!engine->options.may_use_bpf)
        return "--no-bpf was given";
    if (!bpf_is_built)
        return "the agent was built without BPF, which takes clang, bpftool and libbpf";
    return engine->batch_refusal;
}

bool engine_reads_with_bpf(const struct engine *engine)
{
    return engine->batch != NULL;
}

char *engine_describe_reading(const struct engine *engine)
{
    const char *cause = engine_why_no_bpf(engine);

    if (engine->batch)
        return xstrdup("reading counters with BPF, one interrupt for each CPU");
    return cause ? xasprintf("reading counters with read(), one interrupt for each: %s", cause)
                 : NULL;
}
