/* SPDX-License-Identifier: BSD-3-Clause */

/* socket-forward FROM TO: the plainest forwarder, with two system calls for each frame. */
#include <arpa/inet.h>
#include <err.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>

static int
open_on(const char *name, int protocol)
{
	const struct sockaddr_ll address = {.sll_family = AF_PACKET,
					    .sll_protocol = htons(protocol),
					    .sll_ifindex = (int)if_nametoindex(name)};
	const int fd = socket(AF_PACKET, SOCK_RAW, 0);

	if (fd < 0 || address.sll_ifindex == 0 ||
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		err(1, "%s", name);
	return fd;
}

int
main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "use: socket-forward FROM TO");

	const int from = open_on(argv[1], ETH_P_ALL), to = open_on(argv[2], 0);

	for (;;) {
		char frame[2048];
		const ssize_t len = recv(from, frame, sizeof(frame), 0);

		if (len < 0 || send(to, frame, len, 0) < 0)
			err(1, "cannot forward");
	}
}
