/* SPDX-License-Identifier: BSD-3-Clause */
#include "conductor.h"

#include "min_rate.h"
#include "rfc2544/search.h"
#include "sched/stop.h"
#include "verdict/verdict.h"

static int
send_once(const struct options *options, struct tester *tester, struct outcome *outcome)
{
	const int ret = trial_run(tester, options->count, options->duration, outcome);

	if (outcome->behind)
		vn_log("could not keep up with the rate: fell %.3f s behind in %.3f s, because %s",
		       (double)outcome->behind / VN_SECOND,
		       (double)(outcome->ended - outcome->started) / VN_SECOND,
		       outcome->pushed_back ? "the port was full or down"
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
	int ret = neighbours_resolve(&tester->neighbours, &tester->streams);

	if (ret == 0 && options->rx_only)
		receive_only(options, tester);
	else if (ret == 0 && options->rfc2544.on)
		ret = rfc2544_run(tester, &results->rfc2544);
	else if (ret == 0)
		ret = send_once(options, tester, &results->outcome);
	results->status = ret == -EINTR ? 0 : verdict_note(ret);
	tester->senders.over = true;
	vn_stop();
	return NULL;
}

static bool
sent_nothing(const struct senders *senders)
{
	for (unsigned int i = 0; i < senders->count; i++)
		if (senders->sender[i]->frames > 0)
			return false;
	return true;
}

/* Whoever stops an endless run may well have stopped its peer first. */
static int
check_sending(const struct options *options, const struct senders *senders,
	      const struct outcome *outcome)
{
	const char *problem = outcome->stuck ? "the port had stopped taking frames"
			      : options->count != NO_COUNT && senders->interrupted
				      ? "it was stopped before --count"
				      : NULL;

	if (!problem)
		return 0;
	if (limits_any(&options->limits))
		return verdict_check("the sending", "every limit", false, "it was cut short: %s",
				     problem);
	if (outcome->stuck && (!senders->interrupted || sent_nothing(senders)))
		return vn_failure("%s: the sending was cut short: %s; check its other end",
				  outcome->stuck->name, problem);
	vn_log("the sending was cut short: %s", problem);
	return 0;
}

static void
mention_unread(const struct streams *streams)
{
	VN_FOREACH_PORT (port) {
		const uint64_t unread = streams_on(streams, port) > 0 ? unread_on(port) : 0;

		if (unread > 0)
			vn_log("%s: its peer has not read the last %" PRIu64 " frames", port->title,
			       unread);
	}
}

int
conclude(const struct conductor *conductor, const struct measure_report *report)
{
	const struct options *options = conductor->options;
	const struct outcome *outcome = &conductor->results->outcome;
	const int measured = options->measure ? measure_conclude(report) : 0;
	const int rate = min_rate_conclude(&options->limits, conductor->tester, outcome);

	mention_unread(&conductor->tester->streams);
	return check_sending(options, &conductor->tester->senders, outcome) ?: measured ?: rate;
}
