package cpu

import "github.com/linalgd/linalgd/internal/compute/device"

// Every primitive is finished when its call returns. So all queues are the same, and every event has already happened.

func (*stream) UseQueue(device.Queue) {}

func (*stream) RecordEvent() device.Event { return nil }

func (*stream) WaitEvent(device.Event) {}

func (*stream) SyncEvent(device.Event) {}

func (s *stream) SyncMainQueue() error { return s.Sync() }
