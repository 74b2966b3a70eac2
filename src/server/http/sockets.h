/* Where the systems' sockets differ and libevent does not hide it. */
#ifndef TAKT_SERVER_HTTP_SOCKETS_H
#define TAKT_SERVER_HTTP_SOCKETS_H

#include <event2/thread.h>
#include <event2/util.h>

#include "base/common.h"

#if defined(_WIN32)
typedef SOCKET server_socket;

static inline bool server_sockets_start(void) {
    WSADATA unused;
    return WSAStartup(MAKEWORD(2, 2), &unused) == 0 && evthread_use_windows_threads() == 0;
}
#else
#include <netinet/tcp.h>

typedef int server_socket;

static inline bool server_sockets_start(void) {
    return evthread_use_pthreads() == 0;
}
#endif

#endif
