// SPDX-License-Identifier: BSD-3-Clause

package driver

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"vecnet/k8s-agent/internal/control"
	"vecnet/k8s-agent/internal/network"
	"vecnet/k8s-agent/internal/node"
)

var (
	prepareSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "vecnet_agent_prepare_seconds",
		Help: "Time taken by each try to prepare a claim.",
	}, []string{"result"})
	attachments = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "vecnet_agent_attachments",
		Help: "Ports that this node's pods have claimed.",
	}, []string{"interface"})
	failing = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "vecnet_agent_claims_failing",
		Help: "Claims with a port that the switch refuses.",
	})
	switchUp = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "vecnet_agent_switch_up",
		Help: "Whether the switch answers.",
	})
)

func observePrepare(start time.Time, err error) {
	result := "done"
	if err != nil {
		result = "failed"
	}
	prepareSeconds.WithLabelValues(result).Observe(time.Since(start).Seconds())
}

func observeSync(claims map[string]node.Claim, problems map[string]error, err error) {
	counts := map[string]float64{network.Link: 0, network.Kernel: 0}
	for _, claim := range claims {
		for _, attachment := range claim.Attachments {
			counts[attachment.Network.Interface]++
		}
	}
	for kind, count := range counts {
		attachments.WithLabelValues(kind).Set(count)
	}
	failing.Set(float64(len(problems)))
	if errors.Is(err, control.ErrDown) {
		switchUp.Set(0)
	} else {
		switchUp.Set(1)
	}
}
