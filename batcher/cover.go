package batcher

// cover is a frame that spans the overlapping frames of some shares, such as the prefixes or the
// windows of a matrix. Padded with zeros, they then make one share and not one each.
type cover struct {
	frame
	count, floats int // of those frames
}

// admit takes in a frame that starts no earlier, unless that would need too much padding.
func (c *cover) admit(f frame) bool {
	const mostPadding = 8
	start := f.offset - c.offset
	if c.count == 0 {
		c.frame = f
	} else if f != c.frame {
		size := max(c.size, start+f.size)
		if f.height != c.height || start >= c.size || start%c.height != 0 || int(size)*(c.count+1) > mostPadding*(c.floats+int(f.size)) {
			return false
		}
		c.size = size
	}
	c.count, c.floats = c.count+1, c.floats+int(f.size)
	return true
}

// leadingOuters returns how many of some sorted outers make one share, and of what.
func (l *lowerer) leadingOuters(all []outer) (to ref, n int) {
	isPlain := func(o *outer) bool { return o.inner == 0 && o.to.view == 0 }
	if to = all[0].to; !isPlain(&all[0]) {
		for n < len(all) && l.compareOuters(all[0], all[n]) == 0 {
			n++
		}
		return to, n
	}
	var c cover
	for n < len(all) && isPlain(&all[n]) && c.admit(frame{all[n].to.offset, all[n].to.size, all[n].x.rows}) {
		n++
	}
	return to.part(0, int(c.size)), n
}

// leadingBands is leadingOuters for bands.
func leadingBands(all []band) (f frame, n int) {
	var c cover
	for n < len(all) && c.admit(all[n].frame) {
		n++
	}
	return c.frame, n
}

// widen gives a band the columns of a wider frame.
func (l *lowerer) widen(b *band, f frame) {
	if b.frame == f {
		return
	}
	before, own, all := (b.offset-f.offset)/f.height*b.rows, b.size/f.height*b.rows, f.size/f.height*b.rows
	addr := l.grow(&l.widenings, int(all))
	padded(&l.widened, addr, frame{size: all, height: all}, before, own, b.from, b.layout(b.rows, b.pitch))
	b.frame, b.from, b.pitch = f, addr, b.rows
}
