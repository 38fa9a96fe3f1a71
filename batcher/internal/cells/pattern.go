package cells

import (
	"math"
	"unsafe"

	"github.com/shoal-ml/shoal/batcher/internal/template"
	"github.com/shoal-ml/shoal/internal/tape"
)

// pattern is what a node must be at a place of a cell, in the bits that its masks have. Those of
// the Attr and the shape stay set while all instances agree.
type pattern struct {
	head, headMask   uint64
	args, argsMask   uint64
	relative         uint64 // the arguments that count from 2³¹ nodes before the instance
	shape, shapeMask tape.ShapeID
}

// head returns the fields from Op to Attr as one word, and pair two arguments.
func head(n *tape.Node) uint64 { return *(*uint64)(unsafe.Pointer(n)) }
func pair(a *[2]int32) uint64  { return *(*uint64)(unsafe.Pointer(a)) }

var attrMask = head(&tape.Node{Attr: math.MaxUint32})

// matches reports whether some nodes, from an id on, are an instance of the cell.
func (c *cell) matches(nodes []tape.Node, first int32) bool {
	patterns := c.patterns
	if len(patterns) != len(nodes) {
		return false
	}
	origin := uint64(1<<31-uint32(first)) * (1<<32 + 1)
	for i := range nodes {
		n, p := &nodes[i], &patterns[i]
		if (head(n)^p.head)&p.headMask|(pair(&n.Args)+origin&p.relative^p.args)&p.argsMask != 0 || (n.Shape^p.shape)&p.shapeMask != 0 {
			return false
		}
	}
	return true
}

func (p *pattern) set(c *template.Node, n *tape.Node, roles [2]role) {
	const all, sign = -1, math.MinInt32
	mask := tape.Node{Op: math.MaxUint8, Fn: math.MaxUint8, Flags: tape.RepeatsFirst | tape.RepeatsSecond | tape.Strided}
	var want, masks, relative [2]int32
	for k, place := range c.Args {
		switch {
		case place == template.None:
		case roles[k] == fixed:
			want[k], masks[k] = n.Args[k], all
		case place == template.Outside:
			masks[k], relative[k] = sign, all
		default:
			want[k], masks[k], relative[k] = sign+int32(place), all, all
		}
	}
	*p = pattern{head(n), head(&mask) | attrMask, pair(&want), pair(&masks), pair(&relative), n.Shape, all}
}

// admit lets the data of a cell vary wherever an instance's differs from the first's.
func (c *cell) admit(first, nodes []tape.Node) {
	for i := range nodes {
		if nodes[i].Attr != first[i].Attr {
			c.patterns[i].headMask &^= attrMask
		}
		if nodes[i].Shape != first[i].Shape {
			c.patterns[i].shapeMask = 0
		}
	}
}
