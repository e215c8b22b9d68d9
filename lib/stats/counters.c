/* SPDX-License-Identifier: BSD-3-Clause */
#include "counters.h"

#include <assert.h>
#include <string.h>

unsigned int vn_counter_count = VN_FIRST_DROP;

const char *vn_counter_names[VN_MAX_COUNTERS] = {
	[VN_RX_PACKETS] = "rx_packets",
	[VN_RX_BYTES] = "rx_bytes",
	[VN_TX_PACKETS] = "tx_packets",
	[VN_TX_BYTES] = "tx_bytes",
};

vn_counter_t
vn_drop_register(const char *name)
{
	for (vn_counter_t counter = VN_FIRST_DROP; counter < vn_counter_count; counter++)
		if (strcmp(vn_counter_names[counter], name) == 0)
			return counter;
	assert(vn_counter_count < VN_MAX_COUNTERS);
	vn_counter_names[vn_counter_count] = name;
	return vn_counter_count++;
}
