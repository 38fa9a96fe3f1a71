package graph

import (
	"context"

	"github.com/shoal-ml/shoal/graph/internal/merge"
)

// request is the link between a Server and one of its graphs.
type request struct {
	*merge.Request
	server *Server
	ctx    context.Context
}

// readFromServer has the server compute the pending nodes and download some targets.
func (g *Graph) readFromServer(targets []int32, into []float32) error {
	r := g.request
	if err := whyDone(r.ctx); err != nil {
		return err
	}
	r.Work = g.endRecording()
	r.Work.Elements += int64(len(into))
	if limit := r.server.limits.flush; r.Work.Exceeds(limit) {
		return failf(ErrTooLarge, "the request has %d new nodes of %d elements, and a flush admits %d of %d",
			r.Work.Nodes, r.Work.Elements, limit.Nodes, limit.Elements)
	}
	r.Targets, r.Into, r.Checkpoint = append(r.Targets[:0], targets...), into, g.checkpoints.nodes()
	err := r.server.await(r.ctx, r.Request)
	r.Into = nil
	return err
}
