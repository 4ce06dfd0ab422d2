/* The recorder's end: names, connecting, and hearing announcements. */
#include "os/linux/network.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>

void tl_os_address_text(const tl_os_address *address, char text[TL_OS_ADDRESS_TEXT_SIZE]) {
    tl_linux_address native = tl_linux_address_to(address);
    char host[TL_OS_ADDRESS_TEXT_SIZE - sizeof "[]:65535" + 1] = "";
    (void)getnameinfo(&native.any, sizeof native, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    (void)snprintf(text, TL_OS_ADDRESS_TEXT_SIZE, address->is_ipv6 ? "[%s]:%u" : "%s:%u", host,
                   address->port);
}

size_t tl_os_resolve(const char *host, uint16_t port, tl_os_address *addresses, size_t most,
                     const char **reason) {
    struct addrinfo *found = NULL;
    int error = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error) {
        *reason = error == EAI_SYSTEM ? tl_os_error_text(-errno) : gai_strerror(error);
        return 0;
    }
    size_t count = 0;
    for (const struct addrinfo *one = found; one && count < most; one = one->ai_next) {
        tl_linux_address native = {0};
        if (one->ai_family != AF_INET && one->ai_family != AF_INET6)
            continue;
        memcpy(&native, one->ai_addr, tl_min(one->ai_addrlen, sizeof native));
        addresses[count] = tl_linux_address_from(&native);
        addresses[count++].port = port;
    }
    freeaddrinfo(found);
    *reason = "it has no address";
    return count;
}

int tl_os_tcp_connect(tl_os_file *socket, const tl_os_address *address) {
    int result = tl_linux_network_socket(socket, address->is_ipv6, SOCK_STREAM);
    if (result < 0)
        return result;
    tl_linux_set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    tl_linux_address native = tl_linux_address_to(address);
    result = tl_linux_result(syscall(SYS_connect, socket->descriptor, &native, sizeof native));
    if (result == 0 || result == -EINPROGRESS)
        return 0;
    tl_os_file_close(socket);
    return result;
}

int tl_os_broadcasts_open(tl_os_file *socket, bool is_ipv6, uint16_t port) {
    int result = tl_linux_network_socket(socket, is_ipv6, SOCK_DGRAM);
    if (result < 0)
        return result;
    tl_linux_set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    if (is_ipv6)
        tl_linux_set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 1);
    return tl_linux_bind(socket, &(tl_os_address){.is_ipv6 = is_ipv6, .port = port});
}

ptrdiff_t tl_os_broadcasts_take(const tl_os_file *socket, void *data, size_t size,
                                tl_os_address *source) {
    tl_linux_address native = {0};
    socklen_t native_size = sizeof native;
    long got = syscall(SYS_recvfrom, socket->descriptor, data, size, 0, &native, &native_size);
    *source = tl_linux_address_from(&native);
    return got < 0 ? -EAGAIN : got;
}
