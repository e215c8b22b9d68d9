// SPDX-License-Identifier: BSD-3-Clause

package network

import (
	"strings"
	"testing"
)

func TestLaterParametersOverride(t *testing.T) {
	n, err := Parse([]byte(`{"vlan": 10, "mtu": 1400}`),
		[]byte(`{"vlan": 20, "range": "10.0.0.0/24", "exclude": ["10.0.0.1", "10.0.0.128/25"]}`))
	if err != nil || n.Name() != "vlan-20" || n.MTU != 1400 || n.Interface != Link || n.Exclude[0].Bits() != 32 {
		t.Errorf("got %+v, %v", n, err)
	}
}

func TestBadParametersAreNamed(t *testing.T) {
	for text, complaint := range map[string]string{
		`{}`:                                   "either a vlan or a vni",
		`{"vlan": 1, "vni": 1}`:                "either a vlan or a vni",
		`{"vlan": 4095}`:                       "from 1 to 4094",
		`{"vni": 16777216}`:                    "from 1 to 16777215",
		`{"vlan": "10"}`:                       "vlan is a string: use a whole number",
		`{"vlan": 1, "exclude": "10.0.0.1"}`:   "exclude is a string: use a list",
		`{"VLAN": 10}`:                         `unknown field "VLAN"`,
		`{"vlan": 1, "interface": "tap"}`:      "use link or kernel",
		`{"vlan": 1, "mtu": -1}`:               "68 or more",
		`{"vlan": 1, "rate": "1pps,uplink"}`:   "a number and a unit",
		`{"vlan": 1, "range": "10.0.0.1/24"}`:  "as in 10.0.0.0/24",
		`{"vlan": 1, "range": "10.0.0.1"}`:     "10.0.0.1",
		`{"vlan": 1, "exclude": ["10.0.0.1"]}`: "not in the range",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%s: got %v, want %q", text, err, complaint)
		}
	}
}
