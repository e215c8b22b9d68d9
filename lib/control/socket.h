/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What vecnet-ctl and a running program agree on. The program listens on DIRECTORY/INSTANCE.sock.
 * A client sends one JSON object and shuts its side; the program answers with one and closes.
 * An answer is one line, except that a list of any length has a line for each entry.
 *
 *   request   {"command": "port add", "arguments": ["vecring:a/eth0,master"]}
 *   answer    the command's own object, or {"error": "cause and fix", "status": EXIT STATUS}
 *
 * "trace" and "capture" take five arguments: "text", "json" or "pcapng"; a count, or "0"; "all" or
 * "drops"; a port, or the start of an expression; and the rest of that. Their answer is the line
 * {"stream": ID}, and then pieces. Each is the line {"bytes": N, "frames": N, "unseen": N} and so
 * many bytes. The last has "end" too, which "stream end" with that ID brings about.
 */
#ifndef VN_SOCKET_H
#define VN_SOCKET_H

#include <stdbool.h>
#include <stddef.h>

#define VN_SOCKET_SUFFIX ".sock"
#define VN_SOCKET_ROOT_DIRECTORY "/run/vecnet"
#define VN_MAX_REQUEST 65536

/* This user's. */
void vn_socket_directory(char *path, size_t size);

/* These return a descriptor, or a negative errno. A path may be longer than an address. */
int vn_socket_bind(const char *path);

/* The connection, and each later send and receive, fails with EAGAIN after the time-out. */
int vn_socket_connect(const char *path, int timeout_ms);

bool vn_socket_send(int fd, const char *text, size_t len);

#endif
