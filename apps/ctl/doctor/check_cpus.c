/* SPDX-License-Identifier: BSD-3-Clause */
/* How fast the workers' CPUs can go: their governor and their vector instructions. */
#include <string.h>

#include "doctor.h"

static void
check_governor(const struct host *host, struct report *report)
{
	const struct cpus *cpus = cpus_any(&host->isolated) ? &host->isolated : &host->online;
	char governor[NAME_SIZE], names[4 * NAME_SIZE] = "";
	struct cpus slow = {0}, unknown = {0};

	for (unsigned int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (!cpus_has(cpus, cpu))
			continue;
		read_text(host, governor, sizeof(governor),
			  CPU_DIR "/cpu%u/cpufreq/scaling_governor", cpu);
		if (governor[0] == '\0') {
			cpus_add(&unknown, cpu);
		} else if (strcmp(governor, "performance") != 0) {
			cpus_add(&slow, cpu);
			if (!strstr(names, governor))
				snprintf(names + strlen(names), sizeof(names) - strlen(names),
					 "%s%s", names[0] ? " or " : "", governor);
		}
	}
	begin_check(report, "governor", NULL);
	if (cpus_any(&slow)) {
		found(report, RESULT_WARN, "%s on CPUs %s", names, cpus_show(&slow).text);
		advise(report, "cpupower -c %s frequency-set -g performance",
		       cpus_show(&slow).text);
	} else if (cpus_any(&unknown) || !cpus_any(cpus)) {
		found(report, RESULT_WARN, "unknown: no cpufreq, as in a virtual machine");
		advise(report, "choose the performance profile in the firmware or the hypervisor");
	} else {
		found(report, RESULT_OK, "performance on CPUs %s", cpus_show(cpus).text);
	}
}

static bool
has_flag(const char *flags, const char *flag)
{
	const size_t len = strlen(flag);

	for (const char *at = flags; (at = strstr(at, flag)); at += len)
		if ((at == flags || at[-1] == ' ') && (at[len] == ' ' || at[len] == '\0'))
			return true;
	return false;
}

static void
check_vectors(const struct host *host, struct report *report)
{
	const char *flags;
	char text[16384];

	read_text(host, text, sizeof(text), "proc/cpuinfo");
	flags = find_line(text, "flags");

	begin_check(report, "avx2", NULL);
	if (!flags) {
		found(report, RESULT_WARN, "unknown: /proc/cpuinfo lists no flags");
	} else if (has_flag(flags, "avx2")) {
		found(report, RESULT_OK, "present");
	} else {
		found(report, RESULT_WARN, "absent, so vecring copies with SSE");
		advise(report, "use a newer CPU, or give a virtual machine its host's CPU model");
	}

	begin_check(report, "avx512", NULL);
	if (!flags)
		found(report, RESULT_WARN, "unknown: /proc/cpuinfo lists no flags");
	else if (has_flag(flags, "avx512f"))
		found(report, RESULT_OK, "present; used with --force-max-simd-bitwidth=512");
	else
		found(report, RESULT_OK, "absent; nothing uses it by default");
}

void
check_cpus(const struct host *host, struct report *report)
{
	check_governor(host, report);
	check_vectors(host, report);
}
