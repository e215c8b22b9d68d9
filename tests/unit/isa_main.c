/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>

#include "unit.h"
#include "vecring/core/isa.h"

#define SKIPPED 77

int
main(void)
{
	if (vecring_isa_supported(ISA))
		return run_isa_tests();
	printf("skipped: this CPU has no %s\n", vecring_isa_names[ISA]);
	return SKIPPED;
}
