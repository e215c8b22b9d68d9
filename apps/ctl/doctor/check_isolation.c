/* SPDX-License-Identifier: BSD-3-Clause */
/* What can still disturb a worker: tasks, the tick, RCU callbacks, a sibling and interrupts. */
#include <string.h>

#include "doctor.h"

/* For the checks that mean nothing until some CPUs are isolated. Returns true until then. */
static bool
lacks_isolation(const struct host *host, struct report *report, const char *value)
{
	if (cpus_any(&host->isolated))
		return false;
	found(report, RESULT_WARN, "%s, and no CPU is isolated", value);
	advise(report, "isolate CPUs first");
	return true;
}

static void
check_isolcpus(const struct host *host, struct report *report)
{
	const bool boot_cpu = cpus_has(&host->isolated, 0);

	begin_check(report, "isolcpus", NULL);
	if (cpus_any(&host->isolated) && !boot_cpu) {
		found(report, RESULT_OK, "%s", cpus_show(&host->isolated).text);
		return;
	}
	found(report, RESULT_WARN, "%s%s", cpus_show(&host->isolated).text,
	      boot_cpu ? ", but the kernel keeps work on CPU 0" : "");
	advise(report, "boot with what %s/kernel-cmdline.sh CPU-LIST prints", vn_scripts());
}

static void
check_cover(const struct host *host, struct report *report, const struct cpus *covered)
{
	const struct cpus missing = cpus_without(&host->isolated, covered);

	if (lacks_isolation(host, report, cpus_show(covered).text))
		return;
	if (!cpus_any(&missing)) {
		found(report, RESULT_OK, "%s", cpus_show(covered).text);
		return;
	}
	found(report, RESULT_WARN, "%s, which leaves out isolated CPUs %s", cpus_show(covered).text,
	      cpus_show(&missing).text);
	advise(report, "boot with %s=%s", report->check, cpus_show(&host->isolated).text);
}

/* Sysfs does not show these CPUs. The last setting wins, and the words after "--" are init's. */
static bool
read_rcu_nocbs(const struct host *host, struct cpus *cpus)
{
	static const char key[] = "rcu_nocbs=";
	char text[8192], *rest = text;
	const bool readable = read_text(host, text, sizeof(text), "proc/cmdline");
	const char *list = "";

	for (const char *word; (word = strsep(&rest, " \t")) && strcmp(word, "--") != 0;)
		if (strncmp(word, key, strlen(key)) == 0)
			list = word + strlen(key);
	return cpus_parse_list(cpus, strcmp(list, "all") == 0 ? "0-N" : list, host->last_cpu) &&
	       readable;
}

static void
check_tick_and_rcu(const struct host *host, struct report *report)
{
	struct cpus tickless, offloaded;
	bool known;

	begin_check(report, "nohz_full", NULL);
	if (read_cpus(host, &tickless, CPU_DIR "/nohz_full")) {
		check_cover(host, report, &tickless);
	} else {
		found(report, RESULT_WARN, "the kernel does not offer it");
		advise(report, "use a kernel built with CONFIG_NO_HZ_FULL");
	}
	begin_check(report, "rcu_nocbs", NULL);
	known = read_rcu_nocbs(host, &offloaded);
	/* The kernel offloads the callbacks of a tickless CPU unasked. */
	offloaded = cpus_either(&offloaded, &tickless);
	if (known)
		check_cover(host, report, &offloaded);
	else
		found(report, RESULT_WARN, "unknown: /proc/cmdline has no plain list for it");
}

static void
check_siblings(const struct host *host, struct report *report)
{
	const struct cpus *cpus = cpus_any(&host->isolated) ? &host->isolated : &host->online;
	struct cpus siblings = {0}, core, busy;
	bool known = cpus_any(cpus);

	for (unsigned int cpu = 0; cpu < MAX_CPUS; cpu++) {
		struct cpus self = {0};

		if (!cpus_has(cpus, cpu))
			continue;
		known &=
			read_cpus(host, &core, CPU_DIR "/cpu%u/topology/thread_siblings_list", cpu);
		cpus_add(&self, cpu);
		core = cpus_without(&core, &self);
		siblings = cpus_either(&siblings, &core);
	}
	busy = cpus_without(&siblings, &host->isolated);
	begin_check(report, "siblings", NULL);
	if (!known) {
		found(report, RESULT_WARN, "unknown: the kernel shows no topology");
	} else if (!cpus_any(&siblings)) {
		found(report, RESULT_OK, "one thread on each core");
	} else if (!cpus_any(&busy)) {
		found(report, RESULT_OK, "isolated too; run one worker on each core");
	} else if (!lacks_isolation(host, report, "hyper-threads are on")) {
		found(report, RESULT_WARN, "CPUs %s share cores with isolated ones",
		      cpus_show(&busy).text);
		advise(report, "isolate whole cores, other than CPU 0's, or boot with nosmt");
	}
}

/* Where it is delivered, if the kernel says: that is often one CPU of the many allowed. */
static bool
read_irq_cpus(const struct host *host, const char *irq, struct cpus *cpus)
{
	return read_cpus(host, cpus, "proc/irq/%s/effective_affinity_list", irq) ||
	       read_cpus(host, cpus, "proc/irq/%s/smp_affinity_list", irq);
}

static void
check_irqs(const struct host *host, struct report *report)
{
	const struct cpus others = cpus_without(&host->online, &host->isolated);
	char strays[256] = "", mask[MAX_CPUS / 2];
	size_t i, count = 0, stray_count = 0;
	json_t *irqs, *irq;
	struct cpus cpus;

	begin_check(report, "irqs", NULL);
	if (lacks_isolation(host, report, "interrupts can reach the workers"))
		return;
	irqs = list_directory(host, "proc/irq");
	json_array_foreach (irqs, i, irq) {
		if (!read_irq_cpus(host, json_string_value(irq), &cpus))
			continue;
		count++;
		if (cpus_meet(&cpus, &host->isolated) && ++stray_count <= 12)
			snprintf(strays + strlen(strays), sizeof(strays) - strlen(strays), " %s",
				 json_string_value(irq));
	}
	json_decref(irqs);
	read_text(host, mask, sizeof(mask), "proc/irq/default_smp_affinity");
	if (count == 0) {
		found(report, RESULT_WARN, "unknown: /proc/irq lists none");
	} else if (stray_count > 0) {
		found(report, RESULT_WARN, "%zu of %zu reach isolated CPUs:%s%s", stray_count,
		      count, strays, stray_count > 12 ? " ..." : "");
		advise(report,
		       "boot with irqaffinity=%s, or write that list to "
		       "/proc/irq/N/smp_affinity_list; keep irqbalance off the isolated CPUs",
		       cpus_show(&others).text);
	} else if (cpus_parse_mask(&cpus, mask) && cpus_meet(&cpus, &host->isolated)) {
		found(report, RESULT_WARN, "none of %zu reaches an isolated CPU, but a new one may",
		      count);
		advise(report, "boot with irqaffinity=%s", cpus_show(&others).text);
	} else {
		found(report, RESULT_OK, "none of %zu reaches an isolated CPU", count);
	}
}

void
check_isolation(const struct host *host, struct report *report)
{
	check_isolcpus(host, report);
	check_tick_and_rcu(host, report);
	check_siblings(host, report);
	check_irqs(host, report);
}
