/* systemd's notifications, as sd_notify(3) describes them: each is one datagram of NAME=VALUE
 * lines, sent to the socket that $NOTIFY_SOCKET names. */
#include "cli/service.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/os.h"
#include "cli/output.h"

enum { US_PER_MS = 1000, FIELD_NAMES_BYTES = 64 };

/* Returns 0 or an errno. A manager that reads nothing must not hold the server up. */
static int send_datagram(const char *name, const char *message) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const size_t name_bytes = strlen(name);
    if (name[0] != '/' && name[0] != '@')
        return EAFNOSUPPORT;
    if (name_bytes >= sizeof address.sun_path)
        return ENAMETOOLONG;
    memcpy(address.sun_path, name, name_bytes);
    /* An abstract name starts with a zero, and ends where the address does. */
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    const socklen_t address_bytes =
        (socklen_t)(offsetof(struct sockaddr_un, sun_path) + name_bytes);

    const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (sender < 0)
        return errno;
    const ssize_t sent = sendto(sender, message, strlen(message), MSG_NOSIGNAL,
                                (const struct sockaddr *)&address, address_bytes);
    const int failure = sent < 0 ? errno : 0;
    close(sender);
    return failure;
}

static void notify(const char *message) {
    static atomic_int last_failure;
    const char *name = takt_os_environment("NOTIFY_SOCKET");
    if (!name || !*name)
        return;
    const int failure = send_datagram(name, message);
    if (atomic_exchange(&last_failure, failure) != failure && failure != 0)
        cli_note("cannot notify the service manager at %s: %s", name, strerror(failure));
}

/* 0 if it is not a number. */
static uint64_t read_number(const char *text) {
    if (!text || text[strspn(text, "0123456789")] != '\0')
        return 0;
    return strtoull(text, NULL, 10);
}

takt_status cli_service_host(cli_program program, int argc, char **argv, int *exit_status,
                             takt_error *error) {
    (void)error;
    *exit_status = program(argc, argv);
    return TAKT_OK;
}

void cli_service_started(const char *status) {
    /* As an error's message it is one line, and so cannot add a field of its own. */
    takt_error line;
    takt_error_set(&line, TAKT_OK, "%s", status);
    char message[FIELD_NAMES_BYTES + sizeof line.message];
    snprintf(message, sizeof message, "READY=1\nSTATUS=%s", line.message);
    notify(message);
}

uint32_t cli_service_patience_ms(void) {
    /* The variables may have been inherited from a parent that the manager watches. */
    const char *watched = takt_os_environment("WATCHDOG_PID");
    if (watched && read_number(watched) != (uint64_t)getpid())
        return TAKT_UNLIMITED;
    const uint64_t patience_us = read_number(takt_os_environment("WATCHDOG_USEC"));
    if (patience_us == 0 || patience_us / US_PER_MS >= TAKT_UNLIMITED)
        return TAKT_UNLIMITED;
    return (uint32_t)takt_max(patience_us / US_PER_MS, 1);
}

void cli_service_alive(void) {
    if (cli_service_patience_ms() != TAKT_UNLIMITED)
        notify("WATCHDOG=1");
}

void cli_service_stopping(uint32_t wait_ms) {
    char message[2 * FIELD_NAMES_BYTES];
    snprintf(message, sizeof message, "STOPPING=1\nSTATUS=stopping\nEXTEND_TIMEOUT_USEC=%" PRIu64,
             (uint64_t)wait_ms * US_PER_MS);
    notify(message);
}
