/* SPDX-License-Identifier: BSD-3-Clause */
#include "guest.h"

#include <err.h>

#include <vecring.h>

static unsigned int
send_frames(struct port *port, unsigned int count, uint64_t stamp)
{
	const struct header *headers = next_headers(port);
	const bool whole = options.write_all;
	struct vecring_buffer buffers[MAX_BURST];

	for (unsigned int i = 0; i < count; i++)
		buffers[i].len = headers[i].len;
	count = vecring_reserve(port->link, buffers, count);
	if (count == 0)
		return 0;
	for (unsigned int i = 0; i < count; i++)
		build_frame(buffers[i].data, &headers[i], whole);
	memcpy((uint8_t *)buffers->data + STAMP_OFFSET, &stamp, sizeof(stamp));
	advance(port, count);
	return vecring_commit(port->link, buffers, count);
}

static unsigned int
receive(struct port *port)
{
	struct vecring_frame frames[MAX_BURST];
	const unsigned int count = vecring_receive(port->link, frames, options.burst);
	const bool whole = options.read_all;

	for (unsigned int i = 0; i < count; i++)
		inspect_frame(frames[i].data, frames[i].len, whole);
	vecring_release(port->link);
	return count;
}

void
link_open(struct port *port, const char *name)
{
	char error[512];

	port->link = vecring_open(name, error, sizeof(error));
	if (!port->link)
		errx(1, "%s", error);
	port->send = send_frames;
	port->receive = receive;
}
