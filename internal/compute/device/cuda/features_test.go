package cuda

import (
	"fmt"
	"strings"
	"testing"
)

func TestFeaturesFollowTheCard(t *testing.T) {
	card := func(capability int) attributes {
		return attributes{capability: capability, memoryPools: true, cooperativeLaunch: true}
	}
	for name, c := range map[string]struct {
		card  attributes
		nvrtc string
		want  features
	}{
		"H100":            {card(90), "13.0", features{memoryPools: true, blockedLU: true, clusterSize: 8, bfloat16: true, zeroStride: true}},
		"H100, CUDA 12.0": {card(90), "12.0", features{memoryPools: true, blockedLU: true, bfloat16: true, zeroStride: true}},
		"a virtual H100":  {attributes{capability: 90}, "13.0", features{bfloat16: true, zeroStride: true}},
		"T4":              {card(75), "13.0", features{memoryPools: true, zeroStride: true}},
		"RTX 5090":        {card(120), "13.0", features{memoryPools: true, bfloat16: true}},
		"GB10":            {card(121), "13.0", features{memoryPools: true, bfloat16: true}},
	} {
		if got := chooseFeatures(c.card, c.nvrtc); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestTwoStageIsOnlyForWholeH100sAndH200s(t *testing.T) {
	for _, c := range []struct {
		card attributes
		want bool
	}{
		{attributes{"NVIDIA H100 80GB HBM3", 90, 132, true, true}, true},
		{attributes{"NVIDIA H100 PCIe", 90, 114, true, true}, true},
		{attributes{"NVIDIA H200", 90, 132, true, true}, true},
		{attributes{"NVIDIA H100 80GB HBM3 MIG 3g.40gb", 90, 60, true, true}, false},
		{attributes{"NVIDIA H200 MIG 7g.141gb", 90, 132, true, true}, false},
		{attributes{"NVIDIA H200", 90, 66, true, true}, false},
		{attributes{"NVIDIA H100XM-80C", 90, 132, false, false}, false},
		{attributes{"NVIDIA H800", 90, 132, true, true}, false},
		{attributes{"NVIDIA H20", 90, 78, true, true}, false},
		{attributes{"NVIDIA B200", 100, 148, true, true}, false},
	} {
		if got := chooseFeatures(c.card, "13.0").twoStage; got != c.want {
			t.Errorf("%+v: got %v", c.card, got)
		}
	}
}

func TestOldCardsAndDriversAreRefusedPlainly(t *testing.T) {
	for _, c := range []struct {
		driver, capability int
		want               string
	}{
		{13000, 61, "the card has compute capability 6.1, but 7.0 (Volta) or later is needed"},
		{11080, 80, "the driver supports CUDA 11.8, but 12 or later is needed"},
		{13000, 70, "[12] <nil>"},
		{12040, 90, "[12] <nil>"},
		{13000, 75, "[13 12] <nil>"},
	} {
		if got := fmt.Sprint(usableMajors(c.driver, "card", c.capability)); !strings.Contains(got, c.want) {
			t.Errorf("driver %d, capability %d: got %s, want %s", c.driver, c.capability, got, c.want)
		}
	}
}
