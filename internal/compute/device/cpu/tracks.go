package cpu

import "github.com/linalgd/linalgd/internal/compute/device"

// Every primitive is done before its call returns, so all tracks are one and every mark has been reached.

func (*stream) Switch(device.Track) {}

func (*stream) Mark() device.Mark { return nil }

func (*stream) Await(device.Mark) {}
