// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/clock.h"

static int capture(const char *script, uint64_t deadline, char **ret_output, int *ret_status)
{
    struct child_options options = {(const char *[]){"sh", "-c", script, NULL}};

    return child_capture(options, deadline, ret_output, ret_status);
}

static void a_helper_gives_its_output_and_its_status_and_has_no_input(void **state)
{
    AUTO_FREE char *output = NULL;
    int status = 0;

    (void) state;
    signal(SIGCHLD, SIG_IGN); /* A caller may leave it so. */
    assert_int_equal(capture("cat; echo out; echo error >&2; exit 3", NEVER, &output, &status), 0);
    assert_string_equal(output, "out\nerror\n");
    assert_int_equal(status, W_EXITCODE(3, 0));
}

static void a_helper_that_takes_too_long_or_writes_too_much_is_killed(void **state)
{
    static const char *const slow[] = {"echo part; sleep 600", "exec >&- 2>&- <&-; sleep 600"};
    char *output = NULL;
    int status;

    (void) state;
    ARRAY_FOREACH (script, slow, ARRAY_SIZE(slow))
        assert_int_equal(capture(*script, clock_now() + 200 * MILLISECOND, &output, &status),
                         -ETIMEDOUT);
    assert_int_equal(capture("exec cat /dev/zero", NEVER, &output, &status), -EFBIG);
    assert_null(output);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static int refuse(const void *context)
{
    return *(const int *) context;
}

static void a_child_that_cannot_start_gives_the_cause_and_is_gone(void **state)
{
    struct child_options absent = {(const char *[]){"/nonexistent", NULL}};
    struct child_options refusing = {(const char *[]){"true", NULL}, .prepare = refuse,
                                     &(int){-EXDEV}};
    struct child child;

    (void) state;
    assert_int_equal(child_spawn(&absent, &child), -ENOENT);
    assert_int_equal(child_spawn(&refusing, &child), -EXDEV);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void a_held_signal_is_passed_on_and_dropped_at_the_release(void **state)
{
    struct child child;

    (void) state;
    signals_hold();
    assert_int_equal(
        child_spawn(&(struct child_options){(const char *[]){"sleep", "600", NULL}}, &child), 0);
    assert_false(child_wait(&child, 0));
    assert_int_equal(signals_caught(), 0);
    raise(SIGTERM);
    assert_true(child_wait(&child, NEVER));
    assert_int_equal(child.status, W_EXITCODE(0, SIGTERM));
    assert_int_equal(signals_caught(), SIGTERM);
    raise(SIGUSR1);
    signals_release();
    assert_int_equal(signals_caught(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_helper_gives_its_output_and_its_status_and_has_no_input),
        cmocka_unit_test(a_helper_that_takes_too_long_or_writes_too_much_is_killed),
        cmocka_unit_test(a_child_that_cannot_start_gives_the_cause_and_is_gone),
        cmocka_unit_test(a_held_signal_is_passed_on_and_dropped_at_the_release),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
