/* SPDX-License-Identifier: BSD-3-Clause */

/* Keeping the kernel interface's addresses in the state, and giving them back after a restart. */
#ifndef L2FWD_KERNEL_H
#define L2FWD_KERNEL_H

/* Restore them, and follow them from then on. It does nothing the second time, or with no --kni. */
int kernel_restore(void);

/* Save any last change, and stop following. */
void kernel_finish(void);

#endif
