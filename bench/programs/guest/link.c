/* SPDX-License-Identifier: BSD-3-Clause */
#include "guest.h"

#include <err.h>
#include <stdalign.h>

/* Frames that need no change go straight from the cycle. */
static unsigned int
send_copies(struct port *port, unsigned int count, uint64_t stamp)
{
	static alignas(LINE) uint8_t scratch[MAX_BURST * LONGEST];
	const struct vecring_frame *frames = next_frames(port);
	struct vecring_frame changed[MAX_BURST];

	if (stamp || options.write_all) {
		uint8_t *to = scratch;

		memcpy(changed, frames, count * sizeof(*frames));
		for (unsigned int i = 0; i < (options.write_all ? count : 1); i++) {
			build_frame(to, &frames[i], options.write_all);
			changed[i].data = to;
			to += RTE_ALIGN_CEIL(frames[i].len, LINE);
		}
		memcpy(scratch + STAMP_OFFSET, &stamp, sizeof(stamp));
		frames = changed;
	}
	count = vecring_send(port->link, frames, count);
	advance(port, count);
	return count;
}

static unsigned int
build_in_place(struct port *port, unsigned int count, uint64_t stamp)
{
	const struct vecring_frame *frames = next_frames(port);
	const bool whole = options.write_all;
	struct vecring_buffer buffers[MAX_BURST];

	for (unsigned int i = 0; i < count; i++)
		buffers[i].len = frames[i].len;
	count = vecring_reserve(port->link, buffers, count);
	if (count == 0)
		return 0;
	for (unsigned int i = 0; i < count; i++)
		build_frame(buffers[i].data, &frames[i], whole);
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
	port->send = options.in_place ? build_in_place : send_copies;
	port->receive = receive;
}
