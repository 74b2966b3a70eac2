/* Preloaded into a program, this reports each socket that it makes. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int socket(int domain, int type, int protocol) {
    fprintf(stderr, "made a socket of domain %d\n", domain);
    return (int)syscall(SYS_socket, domain, type, protocol);
}
