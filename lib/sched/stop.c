/* SPDX-License-Identifier: BSD-3-Clause */
#include "stop.h"

#include <sys/eventfd.h>

#include "util/error.h"

struct vn_stop_state vn_stop_state = {.fd = -1};

int
vn_stop_init(void)
{
	vn_stop_state = (struct vn_stop_state){.fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
	return vn_stop_state.fd < 0 ? vn_failure("cannot make a descriptor: %m") : 0;
}

void
vn_stop(void)
{
	uint64_t never = 0;

	if (!atomic_compare_exchange_strong(&vn_stop_state.time, &never, vn_now()))
		return;
	vn_stop_state.stopping = true;
	eventfd_write(vn_stop_state.fd, 1);
}
