package cluster

import (
	"testing"

	"github.com/linalgd/linalgd/internal/storage"
)

// comparedStore keeps the last list of copies that it was given.
type comparedStore struct {
	Store
	theirs map[string]storage.Copy
}

func (s *comparedStore) DropCopies(_ string, theirs map[string]storage.Copy) { s.theirs = theirs }

// A receiver can finish writing a matrix after its sender has crashed and come back.
func TestCopiesAreComparedAgainWhenAPeerHasReceivedMore(t *testing.T) {
	c, peers := newCluster(t, ready(1))
	receiver, store := peers[0], &comparedStore{}
	c.store = store
	for want := 1; want <= 2; want++ {
		receiver.mu.Lock()
		receiver.store(8)
		receiver.load.HasReceived, receiver.load.ReceivedTotal = true, int64(want)
		receiver.mu.Unlock()
		for range 3 {
			receiver.peer.Probe(t.Context())
			if err := receiver.peer.reconcile(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		if len(store.theirs) != want || len(receiver.requests) != want {
			t.Errorf("after %d matrices, %d were compared in %d requests", want, len(store.theirs), len(receiver.requests))
		}
	}
}
