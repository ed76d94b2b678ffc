//go:build cuda

package cuda

import (
	"cmp"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

// queues is the CUDA streams behind one device.Stream, with their cuBLAS handles and events.
type queues struct {
	// A CUDA stream's priority is fixed, so MainQueue has one for each priority. Begin puts one of them in byQueue.
	byPriority [device.HighPriority + 1]cu.Stream
	byQueue    [device.QueueCount]cu.Stream
	// used has the queues that have been switched to since Sync.
	used [device.QueueCount]bool
	// Products that run at once need a cuBLAS handle each, to give the same bits every time.
	mainBLAS, lookAheadBLAS lib.Handle
	// events are reused after each Sync. The first eventsInUse of them have been recorded since the last.
	events      []cu.Event
	eventsInUse int
}

func (s *stream) openQueues() *problem.Call {
	lowest, highest, err := cu.StreamPriorityRange()
	if err != nil {
		return s.check("cuCtxGetStreamPriorityRange", err)
	}
	for queue, priority := range map[*cu.Stream]int{
		&s.byPriority[device.NormalPriority]: lowest, &s.byPriority[device.HighPriority]: highest,
		&s.byQueue[device.LookAheadQueue]: highest,
		&s.byQueue[device.UploadQueue]:    highest, &s.byQueue[device.DownloadQueue]: highest,
	} {
		if *queue, err = cu.MakeStreamWithPriority(priority, cu.NonBlocking); err != nil {
			return s.check("cuStreamCreateWithPriority", err, "priority", priority)
		}
	}
	for _, blas := range []*lib.Handle{&s.mainBLAS, &s.lookAheadBLAS} {
		if failed := lib.Check("cublasCreate", s.BLAS.Create(blas)); failed != nil {
			return failed
		}
		if failed := lib.Check("cublasSetMathMode", s.BLAS.SetMathMode(*blas, lib.FullPrecisionMath)); failed != nil {
			return failed
		}
	}
	return nil
}

func (s *stream) closeQueues() *problem.Call {
	failed := cmp.Or(lib.Check("cublasDestroy", s.BLAS.Destroy(s.mainBLAS)), lib.Check("cublasDestroy", s.BLAS.Destroy(s.lookAheadBLAS)))
	for i := range s.events {
		failed = cmp.Or(failed, s.check("cuEventDestroy", cu.DestroyEvent(&s.events[i])))
	}
	for _, queue := range append(s.byPriority[:], s.byQueue[device.LookAheadQueue:]...) {
		failed = cmp.Or(failed, s.check("cuStreamDestroy", queue.Destroy()))
	}
	return failed
}

func (s *stream) UseQueue(which device.Queue) {
	s.used[which] = true
	s.queue, s.blas = s.byQueue[which], s.mainBLAS
	if which == device.LookAheadQueue {
		s.blas = s.lookAheadBLAS
	}
	s.succeeded(lib.Check("cublasSetStream", s.BLAS.SetStream(s.blas, s.handle())))
}

func (s *stream) RecordEvent() device.Event {
	if s.eventsInUse == len(s.events) {
		event, err := cu.MakeEvent(cu.DisableTiming)
		if !s.succeeded(s.check("cuEventCreate", err)) {
			return nil
		}
		s.events = append(s.events, event)
	}
	event := s.events[s.eventsInUse]
	s.eventsInUse++
	s.succeeded(s.check("cuEventRecord", event.Record(s.queue)))
	return event
}

func (s *stream) WaitEvent(recorded device.Event) {
	if recorded != nil {
		s.succeeded(s.check("cuStreamWaitEvent", s.queue.Wait(recorded.(cu.Event), 0)))
	}
}

func (s *stream) SyncEvent(recorded device.Event) {
	if recorded != nil && !s.stopped() {
		event := recorded.(cu.Event)
		s.succeeded(s.check("cuEventSynchronize", event.Synchronize()))
	}
}

func (s *stream) SyncMainQueue() error {
	if failed := s.check("cuStreamSynchronize", s.queue.Synchronize()); failed != nil {
		s.fail(failed, failed)
	}
	s.deliver(&s.afterMainQueue)
	s.stopped()
	return s.err
}

// waitForQueues blocks until every queue that may have work is idle.
func (s *stream) waitForQueues() {
	for which, queue := range s.byQueue {
		if device.Queue(which) != device.MainQueue && !s.used[which] {
			continue
		}
		if failed := s.check("cuStreamSynchronize", queue.Synchronize()); failed != nil {
			s.fail(failed, failed)
		}
	}
}

// resetQueues goes back to MainQueue. All queues must be idle.
func (s *stream) resetQueues() {
	if s.queue != s.byQueue[device.MainQueue] {
		s.UseQueue(device.MainQueue)
	}
	clear(s.used[:])
	s.eventsInUse = 0
}
