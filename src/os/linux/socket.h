/* The one message that a program sends its recorder: a byte, with a descriptor attached. */
#ifndef TL_OS_LINUX_SOCKET_H
#define TL_OS_LINUX_SOCKET_H

#include "os/linux/linux.h"

#include <sys/socket.h>
#include <sys/un.h>

typedef struct {
    struct msghdr message;
    struct iovec part;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} tl_linux_letter;

static inline void tl_linux_letter_prepare(tl_linux_letter *letter) {
    memset(letter, 0, sizeof *letter);
    letter->part = (struct iovec){&letter->byte, 1};
    letter->message.msg_iov = &letter->part;
    letter->message.msg_iovlen = 1;
    letter->message.msg_control = letter->control;
    letter->message.msg_controllen = sizeof letter->control;
}

/* A datagram socket, and the address of `path`. A datagram waits in the recorder's queue, with its
 * descriptor, even if the sender is gone by the time it is read. */
int tl_linux_socket(const char *path, struct sockaddr_un *address);

#endif
