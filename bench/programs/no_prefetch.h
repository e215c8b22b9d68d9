/* SPDX-License-Identifier: BSD-3-Clause */

/* Put ahead of the switch's data path, this takes out its prefetches. */
#include <rte_prefetch.h>

#define rte_prefetch0(address) (void)(address)
