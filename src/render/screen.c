// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/screen.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/child.h"
#include "base/clock.h"

/* The second screen, with no cursor and no wrapping of lines; and back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[0m\033[?7h\033[?25h\033[?1049l"

static struct termios saved;
static bool has_keys;
static volatile sig_atomic_t is_open, needs_redraw;

/* NOLINTBEGIN(bugprone-signal-handler, cert-sig30-c): POSIX lets a handler make all these calls. */
static void send_text(const char *text)
{
    if (write(STDOUT_FILENO, text, strlen(text)) < 0)
        is_open = false;
}

static void enter(void)
{
    struct termios quiet = saved;

    quiet.c_lflag &= ~(tcflag_t) (ECHO | ICANON);
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
    is_open = true;
    send_text(ENTER);
}

void screen_close(void)
{
    if (!is_open)
        return;
    send_text(LEAVE);
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &saved);
    is_open = false;
}

/* The signal then does what it would have done. Only after a stop does the program go on. */
static void on_signal(int number)
{
    sigset_t own;

    needs_redraw = true;
    if (number == SIGWINCH)
        return;
    screen_close();
    sigemptyset(&own);
    sigaddset(&own, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &own, NULL);
    raise(number);
    signal(number, on_signal);
    enter();
}

void screen_open(void)
{
    static const int numbers[] = {SIGWINCH, SIGTSTP, SIGINT,  SIGTERM, SIGHUP, SIGQUIT,
                                  SIGABRT,  SIGSEGV, SIGUSR1, SIGUSR2, SIGALRM};

    has_keys = tcgetattr(STDIN_FILENO, &saved) == 0 && tcgetpgrp(STDIN_FILENO) == getpgrp();
    atexit(screen_close);
    ARRAY_FOREACH (number, numbers, ARRAY_SIZE(numbers))
        if (!signal_stays_ignored(*number))
            signal(*number, on_signal);
    enter();
}
/* NOLINTEND(bugprone-signal-handler, cert-sig30-c) */

int screen_clear(void)
{
    struct winsize size = {0};

    needs_redraw = false;
    fputs("\033[H\033[J", stdout);
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_row > 0 ? size.ws_row : 24;
}

enum screen_event screen_wait(uint64_t deadline)
{
    for (uint64_t now; !needs_redraw && (now = clock_now()) < deadline;) {
        struct timespec span = clock_span(deadline - now);
        struct pollfd keys = {has_keys ? STDIN_FILENO : -1, POLLIN};
        char key;

        if (ppoll(&keys, 1, &span, NULL) > 0 && (read(STDIN_FILENO, &key, 1) <= 0 || key == 'q'))
            return SCREEN_QUIT;
    }
    return needs_redraw ? SCREEN_NEEDS_REDRAW : SCREEN_TIME_IS_UP;
}
