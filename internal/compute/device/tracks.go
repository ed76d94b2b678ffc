package device

// Queue is one of a stream's queues. The work of one track is done in order, and that of two may overlap.
type Queue int

// The tracks. All but Main are helpers, which may not allocate, free or report to the host.
const (
	MainQueue Queue = iota
	// LookAheadQueue is for the work that everything else will wait for. It goes first when the device is busy.
	LookAheadQueue
	// UploadQueue and Outbound are for copies to and from the device.
	UploadQueue
	DownloadQueue
	QueueCount
)

// Event is a back end's handle on a point in a track's work. It is valid until Sync.
type Event any

// Queues lets one job overlap its own work. These calls take effect even after a failure, so that memory is never
// freed under a helper that Main has been told to wait for.
type Queues interface {
	// UseQueue sends the primitives that follow to a track. Begin and Sync go back to Main, and Sync waits for all tracks.
	UseQueue(Queue)
	// RecordEvent is the point that the current track's work has reached.
	RecordEvent() Event
	// WaitEvent holds the current track's later work back until a mark is reached. A nil mark holds nothing back.
	WaitEvent(Event)
}
