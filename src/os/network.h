/* The contract with the operating system for TCP and UDP, on the terms of os.h. No socket ever
 * blocks or raises a signal, and each is checked to be still ours before it is used. */
#ifndef TL_OS_NETWORK_H
#define TL_OS_NETWORK_H

#include "os/os.h"

#define TL_OS_NO_SOCKET ((tl_os_file){.descriptor = -1})

typedef struct {
    uint8_t bytes[16]; /* IPv4 has the first four */
    bool is_ipv6;
    uint16_t port;
    uint32_t interface; /* of a link-local IPv6 address */
} tl_os_address;

/* A numeric address of either family, with no brackets. The port is left 0. */
bool tl_os_address_parse(const char *host, tl_os_address *address);
bool tl_os_address_is_loopback(const tl_os_address *address);

/* A port of 0 is replaced by a free one. The address "::" takes IPv4 too. */
int tl_os_tcp_listen(tl_os_file *socket, tl_os_address *address);
/* -EAGAIN if nobody is waiting. */
int tl_os_tcp_accept(const tl_os_file *listener, tl_os_file *socket, tl_os_address *peer);

/* Both return the bytes moved, which may be none, or an error. The stream's end is -EPIPE. */
ptrdiff_t tl_os_tcp_send(const tl_os_file *socket, const void *data, size_t size);
ptrdiff_t tl_os_tcp_receive(const tl_os_file *socket, void *data, size_t size);

/* Ends a connection or a listener, also for any child that has inherited it. So a child must use
 * tl_os_file_close instead. */
void tl_os_tcp_close(tl_os_file *socket);

enum { TL_OS_AWAIT_LIMIT = 32 };

typedef struct {
    int descriptor; /* one below 0 is passed over */
    bool wants_to_send;
    bool is_ready; /* the answer: something has come, there is the room wanted, or it has failed */
} tl_os_awaited;

/* Waits until one is ready. May return early. */
void tl_os_await_sockets(tl_os_awaited *sockets, size_t count, uint64_t ns);

/* Sends a datagram to `port` of every machine on the links where `served` can be reached, and no
 * further. Its source is an address at which that is so. */
void tl_os_broadcast(const tl_os_address *served, uint16_t port, const void *data, size_t size);

/* ---- The recorder ---- */

enum { TL_OS_ADDRESS_TEXT_SIZE = 72 };

/* As `tickline attach` takes it: 10.0.0.2:7000 or [fe80::2%eth0]:7000. */
void tl_os_address_text(const tl_os_address *address, char text[TL_OS_ADDRESS_TEXT_SIZE]);

/* Returns how many addresses a name has, up to `most`; or 0, with the reason. */
size_t tl_os_resolve(const char *host, uint16_t port, tl_os_address *addresses, size_t most,
                     const char **reason);

/* Only begins to connect. A failure may come later, from tl_os_tcp_receive. */
int tl_os_tcp_connect(tl_os_file *socket, const tl_os_address *address);

/* A socket that hears tl_os_broadcast in one family. Several processes can have one at once. */
int tl_os_broadcasts_open(tl_os_file *socket, bool is_ipv6, uint16_t port);
/* Returns the size of the next datagram, cut to `size`, or -EAGAIN. */
ptrdiff_t tl_os_broadcasts_take(const tl_os_file *socket, void *data, size_t size,
                                tl_os_address *source);

#endif
