package handlers

// This file has the routes under /peer/, which replicas call on no caller's behalf.

import (
	"encoding/json"
	"net/http"

	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/problem"
)

// fromPeer refuses any caller but a replica. It replies with what serve returns, as JSON.
func (h *handler) fromPeer(serve func(*http.Request, *cluster.Peer) (any, error)) handlerFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		peer, err := h.Cluster.Authenticate(r.Context(), r.Header)
		if err != nil {
			return err
		}
		reply, err := serve(r, peer)
		if err == nil {
			writeOK(w, reply)
		}
		return err
	}
}

// exchangeNames serves POST /peer/names.
func (h *handler) exchangeNames(r *http.Request, _ *cluster.Peer) (any, error) {
	var theirs, ours cluster.NameExchange
	if err := json.NewDecoder(r.Body).Decode(&theirs); err != nil {
		return nil, problem.New(problem.BadFormat, "the names cannot be read: %v", err)
	}
	h.Store.MergeNames(theirs.Changes)
	ours.Current = h.Cluster.HasCurrentNames()
	ours.Changes, ours.Cursor = h.Store.NamesSince(theirs.Cursor)
	return ours, nil
}

// receiveMatrix serves POST /peer/matrices.
func (h *handler) receiveMatrix(r *http.Request, _ *cluster.Peer) (any, error) {
	if h.isStopping() {
		return nil, problem.Stopping()
	}
	return struct{}{}, h.Store.Receive(r.Context(), r.Body, h.Tenants.Named)
}

// listReceived serves GET /peer/matrices.
func (h *handler) listReceived(*http.Request, *cluster.Peer) (any, error) {
	return h.Store.Received(), nil
}

// receiveJobs serves POST /peer/jobs.
func (h *handler) receiveJobs(r *http.Request, _ *cluster.Peer) (any, error) {
	if h.isStopping() {
		return nil, problem.Stopping()
	}
	return struct{}{}, h.Runner.Import(r.Body, h.Tenants.Named)
}

// notePeerStopping serves POST /peer/stopping.
func notePeerStopping(r *http.Request, peer *cluster.Peer) (any, error) {
	peer.Probe(r.Context())
	return struct{}{}, nil
}

// notePeerLeft serves POST /peer/leave.
func notePeerLeft(_ *http.Request, peer *cluster.Peer) (any, error) {
	peer.MarkLeft()
	return struct{}{}, nil
}
