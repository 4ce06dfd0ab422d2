#include "os/linux/socket.h"

int tl_linux_socket(const char *path, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t size = strlen(path) + 1;
    if (size > sizeof address->sun_path)
        return -ENAMETOOLONG;
    memcpy(address->sun_path, path, size);
    return tl_linux_move_up(
        tl_linux_result(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)));
}

int tl_os_hand_over(const char *path, int descriptor, uint64_t patience_ns) {
    struct sockaddr_un address;
    int sender = tl_linux_socket(path, &address);
    if (sender < 0)
        return sender;
    tl_linux_letter letter;
    tl_linux_letter_prepare(&letter);
    letter.message.msg_name = &address;
    letter.message.msg_namelen = sizeof address;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&letter.message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof descriptor);
    memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    /* The socket queues as few as ten (net.unix.max_dgram_qlen), and children come in bursts. */
    int result;
    for (uint64_t end_ns = tl_os_monotonic_ns() + patience_ns;
         (result = tl_linux_result(syscall(SYS_sendmsg, sender, &letter.message, MSG_NOSIGNAL))) ==
             -EAGAIN &&
         tl_os_monotonic_ns() < end_ns;)
        tl_os_sleep(TL_MILLISECOND);
    tl_os_close(sender);
    return result < 0 ? result : 0;
}
