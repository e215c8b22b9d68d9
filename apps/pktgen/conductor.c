/* SPDX-License-Identifier: BSD-3-Clause */
#include "conductor.h"

#include "rfc2544/search.h"
#include "sched/stop.h"

static int
send_once(const struct options *options, struct tester *tester, struct results *results)
{
	struct outcome outcome = {0};
	const int ret = trial_run(tester, options->count, options->duration, &outcome);

	results->behind = outcome.behind;
	if (outcome.stuck)
		results->cut_short = "the port had stopped taking frames";
	else if (options->count != NO_COUNT && tester->senders.interrupted)
		results->cut_short = "it was stopped before --count";
	if (results->cut_short)
		vn_log("the sending was cut short: %s", results->cut_short);
	if (outcome.behind)
		vn_log("could not keep up with the rate: fell %.3f s behind in %.3f s, because %s",
		       (double)outcome.behind / VN_SECOND,
		       (double)(outcome.ended - outcome.started) / VN_SECOND,
		       outcome.pushed_back ? "the port was full or down"
					   : "the sender lacked CPU time");
	return ret;
}

/* Stamps tell when all have come. With no --duration, so does silence after some have. */
static void
receive_only(const struct options *options, const struct tester *tester)
{
	const bool counts_stamps = options->measure && options->count != NO_COUNT;

	while (!vn_stopping()) {
		const uint64_t last = measure_last_arrival(&tester->measure),
			       quiet = vn_now() - last;

		if (counts_stamps &&
		    (measure_counts(&tester->measure, ALL_STREAMS).received >= options->count
			     ? quiet >= TIME_FOR_DUPLICATES
			     : last && !options->duration && quiet >= options->linger))
			return;
		senders_pause(&tester->senders, counts_stamps ? TIME_FOR_DUPLICATES : VN_SECOND);
	}
}

void *
conduct(void *context)
{
	const struct conductor *conductor = context;
	const struct options *options = conductor->options;
	struct results *results = conductor->results;
	struct tester *tester = conductor->tester;
	int ret = neighbours_resolve(conductor->neighbours, &tester->streams);

	if (ret == 0 && options->rx_only)
		receive_only(options, tester);
	else if (ret == 0 && options->rfc2544.on)
		ret = rfc2544_run(tester, &results->rfc2544);
	else if (ret == 0)
		ret = send_once(options, tester, results);
	results->status = ret == -EINTR ? 0 : ret;
	tester->senders.over = true;
	vn_stop();
	return NULL;
}
