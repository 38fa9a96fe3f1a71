package kernels

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// sheetFuncs has the functions that gain from a sheet. Reductions leave their
// results in total, and the others in y.
var sheetFuncs = [plan.NumFuncs]func(planes){
	plan.LogSumExp:      planes.logSumExp,
	plan.Softmax:        planes.softmax,
	plan.LogSoftmax:     planes.logSoftmax,
	plan.SoftmaxGrad:    planes.softmaxGrad,
	plan.LogSoftmaxGrad: planes.logSoftmaxGrad,
}

// planes is the memory of a sheet that is being flushed.
type planes struct {
	*worker
	x, g, y    plan.Addr // planes: the inputs and the output
	top, total plan.Addr // lines
}

func (w *worker) newPlanes() planes {
	at := w.sheet.memory.reserve(5 * sheetFloats)
	return planes{w, at, at.Plus(sheetFloats), at.Plus(2 * sheetFloats), at.Plus(3 * sheetFloats), at.Plus(4 * sheetFloats)}
}

// exponentials sets y to exp(x - top), where top is the largest x, and total to their sum.
func (p planes) exponentials() {
	p.largestLine(p.top, p.x, p.sheet.length, p.sheet.lanes)
	p.eachLine(elem.Sub, p.y, p.x, p.top)
	p.onPlane(elem.Exp, p.y, p.y, 0)
	p.addLines(p.total, p.y)
}

func (p planes) logSumExp() {
	p.exponentials()
	p.onLine(elem.Log, p.total, p.total, 0)
	p.onLine(elem.Add, p.total, p.total, p.top)
	results := hostmem.Floats(p.total, p.sheet.lanes)
	for lane, v := range results {
		if math.IsNaN(float64(v)) {
			results[lane] = nonFiniteLogSumExp(p.x.Plus(lane), p.sheet.length, p.sheet.lanes)
		}
	}
}

func (p planes) softmax() {
	p.exponentials()
	p.eachLine(elem.Div, p.y, p.y, p.total)
}

func (p planes) logSoftmax() {
	p.exponentials()
	p.onLine(elem.Log, p.total, p.total, 0)
	p.eachLine(elem.Sub, p.y, p.x, p.top)
	p.eachLine(elem.Sub, p.y, p.y, p.total)
}

func (p planes) softmaxGrad() {
	p.onPlane(elem.MulGrad, p.y, p.g, p.x)
	p.addLines(p.total, p.y)
	p.eachLine(elem.Sub, p.y, p.g, p.total)
	p.onPlane(elem.MulGrad, p.y, p.y, p.x)
}

func (p planes) logSoftmaxGrad() {
	p.addLines(p.total, p.g)
	p.onPlane(elem.Exp, p.y, p.x, 0)
	for i := range p.sheet.length {
		line := p.y.Plus(i * p.sheet.lanes)
		p.onLine(elem.MulGrad, line, p.total, line)
	}
	p.onPlane(elem.Sub, p.y, p.g, p.y)
}

func (w *worker) onLine(op elem.Op, dst, a, b plan.Addr) { w.apply(op, dst, a, b, w.sheet.lanes, 0) }

func (w *worker) onPlane(op elem.Op, dst, a, b plan.Addr) {
	w.apply(op, dst, a, b, w.sheet.length*w.sheet.lanes, 0)
}

// eachLine combines every line of a plane with one other line.
func (w *worker) eachLine(op elem.Op, dst, plane, line plan.Addr) {
	kernel, lanes := w.set.Maps[op], w.sheet.lanes
	for i := range w.sheet.length {
		kernel(dst.Plus(i*lanes), plane.Plus(i*lanes), line, 0, line, lanes, 0)
	}
}

// addLines stores the sum of a plane's lines.
func (w *worker) addLines(line, plane plan.Addr) {
	lanes, length := w.sheet.lanes, w.sheet.length
	w.set.AddRows(line, w.list(&w.sources, plan.Spaced(plane, lanes, length), span{0, length}, 0), lanes, 0)
}

// largestLine stores the maximum of a plane's n lines by halving them, and needs room
// for a plane. The halves of an odd number share the middle line.
func (t *task) largestLine(line, plane plan.Addr, n, lanes int) {
	for ; ; plane = line {
		half := ceilDiv(n, 2)
		t.apply(elem.Max, line, plane, plane.Plus((n-half)*lanes), half*lanes, 0)
		if n = half; n == 1 {
			return
		}
	}
}
