/* SPDX-License-Identifier: BSD-3-Clause */

/* One task for each receive queue. It counts, reads stamps, and passes on what is for a neighbour.
 */
#ifndef PKTGEN_RECEIVER_H
#define PKTGEN_RECEIVER_H

#include "measure/measure.h"
#include "neighbour/neighbour.h"

/* With an "expected" other than NO_COUNT, the program stops once so many frames have come. */
int receivers_plan(const struct senders *senders, struct measure *measure,
		   const struct neighbours *neighbours, uint64_t expected);

#endif
