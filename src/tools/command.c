// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/command.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/version.h"
#include "render/message.h"
#include "tools/describe.h"

/* NULL if the file cannot be read. One byte more is mapped, since mmap() refuses a length of 0. */
static char *sha256_of(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    off_t size = lseek(fd, 0, SEEK_END);
    void *bytes = mmap(NULL, (size_t) size + 1, PROT_READ, MAP_PRIVATE, fd, 0);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    char *text = NULL;

    if (bytes == MAP_FAILED)
        return NULL;
    if (SHA256(bytes, (size_t) size, digest))
        ARRAY_FOREACH (byte, digest, sizeof(digest))
            text_append(&text, "", "%02x", *byte);
    munmap(bytes, (size_t) size + 1);
    return text;
}

struct command command_new(char **argv)
{
    struct command command = {argv};
    size_t count = 0;

    while (environ[count])
        count++;
    command.environment = array_copy(environ, count + 1, sizeof(*environ));
    getrlimit(RLIMIT_NOFILE, &command.fd_limit);
    return command;
}

static _Noreturn void quit_unrun(const char *name, int error)
{
    quit(error == ENOENT ? 127 : 126, "cannot run %s: %s", name, strerror(error));
}

static int check_executable(const char *path)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return ENOENT;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

static bool gains_privilege(const char *path)
{
    struct statvfs mount;
    struct stat file;

    if (access(path, R_OK) < 0)
        return true;
    if (stat(path, &file) < 0 || statvfs(path, &mount) < 0 || mount.f_flag & ST_NOSUID)
        return false;
    return (file.st_mode & S_ISUID && file.st_uid != getuid()) ||
           (file.st_mode & S_ISGID && file.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

void command_find(struct command *command)
{
    AUTO_FREE char *search = xstrdup(getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin");
    const char *name = command->argv[0];
    int error = ENOENT;

    for (char *rest = search, *directory; (directory = strsep(&rest, ":"));) {
        AUTO_FREE char *path =
            strchr(name, '/') ? xstrdup(name)
                              : xasprintf("%s/%s", directory[0] != '\0' ? directory : ".", name);
        int r = check_executable(path);

        if (r == 0) {
            command->executable = realpath(path, NULL);
            command->sha256 = sha256_of(path);
            command->gains_privilege = gains_privilege(path);
            command->path = take_pointer(&path);
            return;
        }
        if (r != ENOENT)
            error = r;
    }
    quit_unrun(name, error);
}

static int prepare_command(const void *context)
{
    const struct command *command = context;

    setrlimit(RLIMIT_NOFILE, &command->fd_limit);
    if (command->yields_stdout)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return 0;
}

void command_fork(struct command *command)
{
    struct child_options options = {(const char *const *) command->argv, command->path,
                                    command->environment, prepare_command, command};
    int r = command->argv[0] ? child_fork(&options, &command->child) : 0;

    getloadavg(command->run.load, ARRAY_SIZE(command->run.load));
    if (r < 0)
        quit(EXIT_FAILURE, "cannot start %s: %s", command->argv[0], strerror(-r));
}

void command_start(struct command *command)
{
    int r;

    getrusage(RUSAGE_CHILDREN, &command->before);
    command->began = clock_now();
    r = command->argv[0] ? child_start(&command->child) : 0;
    if (r < 0)
        quit_unrun(command->argv[0], -r);
}

static uint64_t time_between(struct timeval from, struct timeval to)
{
    return (uint64_t) (to.tv_sec - from.tv_sec) * SECOND +
           (uint64_t) (to.tv_usec - from.tv_usec) * 1000;
}

void command_end(struct command *command, uint64_t ended)
{
    struct command_run *run = &command->run;
    struct rusage used;

    getrusage(RUSAGE_CHILDREN, &used);
    run->user_time = time_between(command->before.ru_utime, used.ru_utime);
    run->system_time = time_between(command->before.ru_stime, used.ru_stime);
    run->elapsed = ended - command->began;
    run->status = command->child.status;
    run->was_interrupted = command->argv[0] && (signals_await(0) != 0 || WIFSIGNALED(run->status));
}

json_t *command_record_json(const struct command *command, const struct host *host,
                            const char *mode, bool has_reserved)
{
    struct strings words = {command->argv};

    while (command->argv[words.count])
        words.count++;
    return OBJECT({"version", text_json(PERFEVENT_VERSION)}, {"time", time_json(time(NULL))},
                  {"host", host_json(host)}, {"mode", text_json(mode)},
                  {"reserved", json_boolean(has_reserved)}, {"command", strings_json(&words)},
                  {"executable", OBJECT({"path", text_json(command->executable)},
                                        {"sha256", text_json(command->sha256)})});
}

json_t *command_run_json(const struct command *command, const struct command_run *run)
{
    bool has_exited = WIFEXITED(run->status);

    return OBJECT(
        {"interrupted", json_boolean(run->was_interrupted)}, {"elapsed", whole_json(run->elapsed)},
        {"load", json_pack("[fff]", run->load[0], run->load[1], run->load[2])},
        {"exit_status",
         has_exited && command->argv[0] ? json_integer(WEXITSTATUS(run->status)) : json_null()},
        {"signal", has_exited ? json_null() : json_integer(WTERMSIG(run->status))});
}
