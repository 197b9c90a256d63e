/* SPDX-License-Identifier: MIT */
/* The shim stands in for send() and recv(). These are the originals. */
#ifndef SHIM_SOCKET_H
#define SHIM_SOCKET_H

#include <sys/types.h>

ssize_t libc_send(int fd, const void *memory, size_t length, int flags);
ssize_t libc_recv(int fd, void *memory, size_t length, int flags);

#endif
