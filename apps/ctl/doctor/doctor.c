/* SPDX-License-Identifier: BSD-3-Clause */
#include "doctor.h"

enum status
run_doctor(const struct options *options)
{
	struct report report = {0};
	struct host host;
	enum status status;

	if (options->instance || options->socket)
		return fail(options, BAD_INPUT,
			    "doctor checks a host, not a program: drop --instance and --socket");
	status = survey_host(&host, options);
	if (status == DONE) {
		report.findings = json_array();
		check_memory(&host, &report);
		check_iommu(&host, &report);
		check_ports(&host, &report);
		check_isolation(&host, &report);
		check_cpus(&host, &report);
		print_report(&report, options->json);
		json_decref(report.findings);
		status = report.count[RESULT_FAIL] ? FAILED : DONE;
	}
	release_host(&host);
	return status;
}
