/* SPDX-License-Identifier: BSD-3-Clause */

/* The one name that programs took from DPDK's header. The rest was for its kernel module. */
#ifndef VN_RTE_KNI_COMMON_H
#define VN_RTE_KNI_COMMON_H

#define RTE_KNI_NAMESIZE 16

#endif
