/* Sending announcements. getifaddrs would allocate, so the interfaces come from the kernel. */
#include "os/linux/network.h"

#include <net/if.h>
#include <sys/ioctl.h>

enum { INTERFACE_LIMIT = 128 };

typedef struct {
    const tl_os_address *served;
    uint16_t port;
    const void *data;
    size_t size;
} errand;

static bool is_everywhere(const tl_os_address *address) {
    static const uint8_t zeros[sizeof address->bytes];
    return memcmp(address->bytes, zeros, sizeof zeros) == 0;
}

static void send_from(const errand *self, tl_os_address source, tl_os_address target) {
    tl_os_file socket;
    source.port = 0;
    target.port = self->port;
    if (tl_linux_network_socket(&socket, target.is_ipv6, SOCK_DGRAM) < 0 ||
        tl_linux_bind(&socket, &source) < 0)
        return;
    tl_linux_set_option(&socket, SOL_SOCKET, SO_BROADCAST, 1);
    tl_linux_address to = tl_linux_address_to(&target);
    (void)syscall(SYS_sendto, socket.descriptor, self->data, self->size, MSG_NOSIGNAL, &to,
                  sizeof to);
    tl_os_file_close(&socket);
}

/* Linux sends a datagram for 255.255.255.255 out of the interface that has its source address. */
static void send_ipv4(const errand *self) {
    static const tl_os_address everyone = {.bytes = {255, 255, 255, 255}};
    if (!is_everywhere(self->served)) {
        send_from(self, *self->served, everyone);
        return;
    }
    struct ifreq all[INTERFACE_LIMIT];
    struct ifconf list = {.ifc_len = sizeof all, .ifc_req = all};
    tl_os_file socket;
    if (tl_linux_network_socket(&socket, false, SOCK_DGRAM) < 0)
        return;
    if (ioctl(socket.descriptor, SIOCGIFCONF, &list) != 0)
        list.ifc_len = 0;
    tl_os_file_close(&socket);
    for (size_t i = 0; i < (size_t)list.ifc_len / sizeof *all; i++)
        send_from(self, tl_linux_address_from(&(tl_linux_address){.any = all[i].ifr_addr}),
                  everyone);
}

static uint32_t take_hexadecimal(const char **at, size_t most) {
    uint32_t value = 0;
    for (; most && **at > ' '; most--, ++*at)
        value = value << 4 | (uint32_t)((**at > '9' ? **at - 'a' + 10 : **at - '0') & 15);
    return value;
}

/* To ff02::1, which every machine on a link hears without joining a group. */
static void send_ipv6(const errand *self) {
    if (tl_os_address_is_loopback(self->served)) { /* that interface has no multicast */
        send_from(self, *self->served, *self->served);
        return;
    }
    /* A line for each address: its 32 digits, a space, and the interface's number. */
    char table[TL_OS_PAGE_SIZE + 1];
    tl_linux_read_text("/proc/net/if_inet6", table, sizeof table);
    for (const char *at = table, *end; (end = strchr(at, '\n')); at = end + 1) {
        tl_os_address own = {.is_ipv6 = true};
        for (size_t i = 0; i < sizeof own.bytes; i++)
            own.bytes[i] = (uint8_t)take_hexadecimal(&at, 2);
        at += *at == ' ';
        own.interface = take_hexadecimal(&at, 8);
        if (is_everywhere(self->served) ||
            memcmp(own.bytes, self->served->bytes, sizeof own.bytes) == 0)
            send_from(self, own,
                      (tl_os_address){{0xff, 2, [15] = 1}, true, .interface = own.interface});
    }
}

void tl_os_broadcast(const tl_os_address *served, uint16_t port, const void *data, size_t size) {
    errand self = {served, port, data, size};
    if (served->is_ipv6)
        send_ipv6(&self);
    if (!served->is_ipv6 || is_everywhere(served))
        send_ipv4(&self);
}
