/* Shared by the files that implement os/network.h. */
#ifndef TL_OS_LINUX_NETWORK_H
#define TL_OS_LINUX_NETWORK_H

#include "os/linux/linux.h"
#include "os/network.h"

#include <netinet/in.h>
#include <sys/socket.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} tl_linux_address;

tl_linux_address tl_linux_address_to(const tl_os_address *address);
tl_os_address tl_linux_address_from(const tl_linux_address *address);

int tl_linux_network_socket(tl_os_file *socket, bool is_ipv6, int type);
/* Closes the socket if it fails. */
int tl_linux_bind(tl_os_file *socket, const tl_os_address *address);

static inline void tl_linux_set_option(const tl_os_file *socket, int level, int name, int value) {
    (void)setsockopt(socket->descriptor, level, name, &value, sizeof value);
}

#endif
