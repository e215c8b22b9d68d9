/* SPDX-License-Identifier: BSD-3-Clause */
#include "kernel.h"

#include "ports/netdev/addresses.h"
#include "sched/timer.h"
#include "state.h"

static struct {
	struct vn_addresses addresses;
	struct vn_timer timer;
	bool outdated, warned;
} kernel;

/* After a failure it tries again at each run, and says so once. */
static void
follow(struct vn_timer *timer __rte_unused)
{
	json_t *now;
	int ret = 0;

	kernel.outdated |= vn_addresses_changed(&kernel.addresses);
	now = kernel.outdated ? vn_addresses_read(&kernel.addresses) : NULL;
	if (!now)
		return;
	vn_log_mute(kernel.warned);
	if (!json_equal(now, state_get("kernel")))
		ret = state_save(json_pack("{s:O}", "kernel", now));
	vn_log_mute(false);
	kernel.outdated = kernel.warned = ret < 0;
	json_decref(now);
}

int
kernel_restore(void)
{
	VN_FOREACH_PORT (port) {
		if (!port->type->traits.local || kernel.timer.run)
			continue;

		const int ret = vn_addresses_open(&kernel.addresses, port);

		if (ret < 0) {
			vn_addresses_close(&kernel.addresses);
			return ret;
		}
		vn_addresses_restore(&kernel.addresses, state_get("kernel"));
		kernel.outdated = true;
		kernel.timer =
			(struct vn_timer){.run = follow,
					  .period = VN_SECOND,
					  .fd = vn_netlink_event_fd(&kernel.addresses.netlink)};
		vn_timer_add(&kernel.timer);
	}
	return 0;
}

void
kernel_finish(void)
{
	if (!kernel.timer.run)
		return;
	follow(&kernel.timer);
	vn_timer_remove(&kernel.timer);
	vn_addresses_close(&kernel.addresses);
}
