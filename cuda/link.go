package cuda

import (
	"errors"

	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
)

const ncclLibrary = "libnccl.so.2"

// link implements device.Link with NCCL. It has its own reference to the card's
// primary context, since it may outlive its device.
type link struct {
	ctx  driver.Context
	comm driver.Comm
}

// A failure of Invite or Connect has queued nothing, so it does not lose the device.

func (b *backend) Invite() (invitation []byte, err error) {
	err = inContext(b.ctx, func() error {
		invitation, err = b.ctx.NewCommID(ncclLibrary)
		return err
	})
	return invitation, err
}

func (b *backend) Connect(invitation []byte, rank, size int) (device.Link, error) {
	ctx, err := b.retain()
	if err != nil {
		return nil, err
	}
	l := &link{ctx: ctx}
	err = inContext(ctx, func() error {
		l.comm, err = ctx.NewComm(ncclLibrary, invitation, rank, size)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, ctx.Release())
	}
	return l, nil
}

func (b *backend) Sum(l device.Link, to, from plan.Addr, floats int) error {
	b.background.catchUp()
	return b.call(func() error {
		b.counters.NCCLCalls++
		b.hasSummed.Store(true)
		return b.ctx.AllReduce(b.stream, l.(*link).comm, to, from, floats)
	})
}

func (l *link) Close() error {
	return errors.Join(inContext(l.ctx, func() error { return l.ctx.DestroyComm(l.comm) }), l.ctx.Release())
}
