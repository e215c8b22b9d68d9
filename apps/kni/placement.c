/* SPDX-License-Identifier: BSD-3-Clause */

/* --config, as DPDK's KNI sample took it. */
#include "kni.h"

#define MAX_KERNEL_THREADS 32

bool
placement_parse(struct vn_value *value)
{
	struct placement *placements = value->field;
	const char *at = value->text;

	memset(placements, 0, VN_MAX_DEVICES * sizeof(*placements));
	do {
		unsigned long numbers[3 + MAX_KERNEL_THREADS];
		const unsigned int count = vn_scan_tuple(&at, numbers, RTE_DIM(numbers));

		if (count < 3 || numbers[0] >= VN_MAX_DEVICES || numbers[1] >= RTE_MAX_LCORE ||
		    numbers[2] >= RTE_MAX_LCORE)
			return vn_reject(
				value,
				"use (port,lcore_rx,lcore_tx[,lcore_kthread...]) for each port, "
				"such as (0,1,2),(1,3,4)");
		if (placements[numbers[0]].given)
			return vn_reject(value, "port %lu is there twice: give it once",
					 numbers[0]);
		placements[numbers[0]] =
			(struct placement){true, numbers[1], numbers[2], count - 3};
	} while (*at != '\0');
	return true;
}

int
placement_validate(const struct placement *placements)
{
	bool in_use[VN_MAX_DEVICES] = {0};

	VN_FOREACH_PORT (port)
		in_use[port->number] = true;
	for (unsigned int number = 0; number < VN_MAX_DEVICES; number++) {
		const struct placement *placement = &placements[number];
		const unsigned int lcore = rte_lcore_is_enabled(placement->rx_lcore)
						   ? placement->tx_lcore
						   : placement->rx_lcore;

		if (placement->given && !in_use[number])
			return vn_bad_option(
				"config",
				"--config names port %u, which is not in use: add it with -p "
				"or -i, or correct the list",
				number);
		if (placement->given && !rte_lcore_is_enabled(lcore))
			return vn_bad_option(
				"config",
				"--config names lcore %u, which is not in use: add it to the "
				"EAL's -l, or correct the list",
				lcore);
	}
	return 0;
}
