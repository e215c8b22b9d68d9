/* SPDX-License-Identifier: BSD-3-Clause */

/* MSI-X. A cause waits in EICR while it is masked, and is told as soon as it is not. */
#include <sys/eventfd.h>

#include "model.h"

static void
signal_vector(const struct nic *nic, unsigned int vector)
{
	if (nic->vector_fds[vector] >= 0)
		eventfd_write(nic->vector_fds[vector], 1);
}

void
interrupt_raise(struct nic *nic, uint32_t causes)
{
	const uint32_t due = (REG(nic, EICR) |= causes) & REG(nic, EIMS) & ~nic->causes_told;
	const uint32_t vectors = due & EICR_VECTORS;

	REG(nic, EICR) &= ~(vectors & REG(nic, EIAC));
	if (REG(nic, GPIE) & GPIE_EIAME)
		REG(nic, EIMS) &= ~(vectors & REG(nic, EIAM_EX));
	nic->causes_told |= due & REG(nic, EICR);
	for (uint32_t left = vectors; left; left &= left - 1)
		signal_vector(nic, __builtin_ctz(left));
	if (due != vectors)
		signal_vector(nic, 0);
}

void
interrupt_for_queue(struct nic *nic, unsigned int queue)
{
	const uint8_t entry = REG(nic, IVAR(queue / 2)) >> 16 * (queue % 2);

	if (entry & IVAR_VALID)
		interrupt_raise(nic, BIT(entry % 16));
}
