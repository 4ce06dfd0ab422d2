#include "os/linux/socket.h"

#include <stdio.h>
#include <stdlib.h>

#define SOCKET_NAME "/recorder"

/* The socket lies in a new folder of mode 0700, which is what keeps other users out. */
static int open_under(tl_os_inbox *inbox, const char *parent) {
    size_t room = sizeof inbox->path - strlen(SOCKET_NAME);
    int size = snprintf(inbox->path, room, "%s/tickline-XXXXXX", parent);
    if (size < 0 || (size_t)size >= room)
        return -ENAMETOOLONG;
    if (!mkdtemp(inbox->path))
        return -errno;
    memcpy(inbox->path + size, SOCKET_NAME, sizeof SOCKET_NAME);
    struct sockaddr_un address;
    int result = inbox->descriptor = tl_linux_socket(inbox->path, &address);
    if (result >= 0)
        result = tl_linux_result(bind(result, (struct sockaddr *)&address, sizeof address));
    if (result < 0)
        tl_os_inbox_close(inbox);
    return result;
}

int tl_os_inbox_open(tl_os_inbox *inbox) {
    const char *parents[] = {getenv("TMPDIR"), getenv("XDG_RUNTIME_DIR"), "/tmp", "/dev/shm"};
    int result = -ENOENT;
    for (size_t i = 0; i < TL_COUNT(parents) && result < 0; i++)
        if (parents[i] && parents[i][0] == '/')
            result = open_under(inbox, parents[i]);
    return result;
}

int tl_os_inbox_take(tl_os_inbox *inbox) {
    for (;;) {
        tl_linux_letter letter;
        tl_linux_letter_prepare(&letter);
        if (recvmsg(inbox->descriptor, &letter.message, MSG_CMSG_CLOEXEC) < 0)
            return -EAGAIN;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&letter.message);
        if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS &&
            rights->cmsg_len >= CMSG_LEN(sizeof(int))) {
            int descriptor;
            memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
            return tl_linux_move_up(descriptor);
        }
    }
}

void tl_os_inbox_close(tl_os_inbox *inbox) {
    tl_os_close(inbox->descriptor);
    inbox->descriptor = -1;
    (void)unlink(inbox->path);
    inbox->path[strlen(inbox->path) - strlen(SOCKET_NAME)] = '\0';
    (void)rmdir(inbox->path);
}
