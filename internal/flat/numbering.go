package flat

// Numbering is an Interner for keys of one word, and several times as fast. The zero value is
// ready to use.
type Numbering struct {
	slots []numbered // open addressing
	count int32
}

type numbered struct {
	key    uint64
	number int32 // plus 1, or 0 if the slot is empty
}

// Reset forgets all keys, in time proportional to their number.
func (n *Numbering) Reset() {
	if 16*int(n.count) < len(n.slots) { // otherwise as many keys are likely again
		n.slots = n.slots[:min(len(n.slots), minSlots/4)]
	}
	clear(n.slots)
	n.count = 0
}

// Number returns the number of a key, and whether the key is new.
func (n *Numbering) Number(key uint64) (number int32, added bool) {
	if 2*int(n.count) >= len(n.slots) {
		n.grow()
	}
	s := find(n.slots, key)
	if added = s.number == 0; added {
		n.count++
		*s = numbered{key, n.count}
	}
	return s.number - 1, added
}

func find(slots []numbered, key uint64) *numbered {
	for i := (key ^ key>>29) * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		if s := &slots[i&uint64(len(slots)-1)]; s.key == key || s.number == 0 {
			return s
		}
	}
}

// grow doubles the slots, with the old ones parked past the new.
func (n *Numbering) grow() {
	old, size := len(n.slots), max(2*len(n.slots), minSlots/4)
	all := Resized(n.slots, size+old)
	copy(all[size:], all[:old])
	n.slots = all[:size]
	clear(n.slots)
	for _, s := range all[size:] {
		if s.number != 0 {
			*find(n.slots, s.key) = s
		}
	}
}
