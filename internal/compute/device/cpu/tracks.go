package cpu

import "github.com/linalgd/linalgd/internal/compute/device"

// Every primitive is done before its call returns, so all tracks are one and every mark has been reached.

func (*stream) UseQueue(device.Queue) {}

func (*stream) RecordEvent() device.Event { return nil }

func (*stream) WaitEvent(device.Event) {}
