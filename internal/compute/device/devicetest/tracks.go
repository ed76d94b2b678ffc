package devicetest

import "github.com/linalgd/linalgd/internal/compute/device"

// task is deferred work. It may not start before the mark that it awaits.
type task struct {
	number int
	awaits *mark
	work   func()
}

type mark struct{ reached bool }

// schedule holds the work of each track until Sync.
type schedule struct {
	current device.Queue
	pending [device.QueueCount][]task
	count   int
}

func (s *schedule) queue(awaits *mark, work func()) {
	s.count++
	s.pending[s.current] = append(s.pending[s.current], task{s.count, awaits, work})
}

func (s *schedule) UseQueue(track device.Queue) { s.current = track }

func (s *schedule) RecordEvent() device.Event {
	m := &mark{}
	s.queue(nil, func() { m.reached = true })
	return m
}

func (s *schedule) WaitEvent(m device.Event) {
	if m != nil {
		s.queue(m.(*mark), func() {})
	}
}

// drain always does the newest task that is free to start, which is the order that a missing Await likes least.
func (s *schedule) drain() {
	for s.current = device.MainQueue; s.count > 0; s.count-- {
		var newest *[]task
		for i, tasks := range s.pending {
			free := len(tasks) > 0 && (tasks[0].awaits == nil || tasks[0].awaits.reached)
			if free && (newest == nil || tasks[0].number > (*newest)[0].number) {
				newest = &s.pending[i]
			}
		}
		next := (*newest)[0]
		*newest = (*newest)[1:]
		next.work()
	}
}

func (s *schedule) requireMain(primitive string) {
	if s.current != device.MainQueue {
		panic(primitive + " on a helper track")
	}
}
