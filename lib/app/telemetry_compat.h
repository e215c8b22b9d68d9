/* SPDX-License-Identifier: BSD-3-Clause */

/* DPDK's telemetry calls, by their present names. */
#ifndef VN_TELEMETRY_COMPAT_H
#define VN_TELEMETRY_COMPAT_H

#include <rte_telemetry.h>
#include <rte_version.h>

#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

#endif
