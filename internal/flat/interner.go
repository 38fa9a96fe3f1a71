package flat

import (
	"math/bits"
	"slices"
)

// Interner numbers keys, which are runs of words, from 0 in order of first
// appearance. Equal numbers mean equal keys, never just equal hashes. The zero
// value is ready to use.
type Interner struct {
	words []uint64
	keys  []span
	slots []int32 // open addressing: a key's number plus 1, or 0 if empty
}

type span struct{ from, to, hash uint32 }

const minSlots = 64

// Len returns the number of keys.
func (in *Interner) Len() int { return len(in.keys) }

// Key returns the key with a number.
func (in *Interner) Key(id int32) []uint64 { return in.words[in.keys[id].from:in.keys[id].to] }

// Reset forgets all keys, in time proportional to their number.
func (in *Interner) Reset() {
	if 16*len(in.keys) < len(in.slots) { // otherwise as many keys are likely again
		in.slots = in.slots[:0]
	}
	clear(in.slots)
	in.words, in.keys = in.words[:0], in.keys[:0]
}

// Truncate forgets all but the first keys, in time proportional to the others. The latest goes
// first, as no other has probed past its slot.
func (in *Interner) Truncate(keys int) {
	mask := uint32(len(in.slots) - 1)
	for id := len(in.keys) - 1; id >= keys; id-- {
		slot := in.keys[id].hash & mask
		for in.slots[slot] != int32(id+1) {
			slot = (slot + 1) & mask
		}
		in.slots[slot] = 0
		in.words, in.keys = in.words[:in.keys[id].from], in.keys[:id]
	}
}

// Intern returns the number of a key, and whether the key is new.
func (in *Interner) Intern(key ...uint64) (id int32, added bool) {
	if 4*len(in.keys) >= len(in.slots) {
		in.rehash()
	}
	h := hash(key)
	mask := uint32(len(in.slots) - 1)
	slot := h & mask
	for ; in.slots[slot] != 0; slot = (slot + 1) & mask {
		id := in.slots[slot] - 1
		if k := in.keys[id]; k.hash == h && slices.Equal(in.words[k.from:k.to], key) {
			return id, false
		}
	}
	from := len(in.words)
	in.words = append(in.words, key...)
	in.keys = append(in.keys, span{uint32(from), uint32(len(in.words)), h})
	in.slots[slot] = int32(len(in.keys))
	return int32(len(in.keys) - 1), true
}

func (in *Interner) rehash() {
	in.slots = Filled(in.slots, max(2*len(in.slots), minSlots), 0)
	mask := uint32(len(in.slots) - 1)
	for id, k := range in.keys {
		slot := k.hash & mask
		for in.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		in.slots[slot] = int32(id + 1)
	}
}

// hash keeps the multiplication out of the loop's chain of dependencies.
func hash(key []uint64) uint32 {
	const odd = 0x9e3779b97f4a7c15
	h := uint64(len(key))
	for _, w := range key {
		h = bits.RotateLeft64(h, 23) + w*odd
	}
	return uint32((h ^ h>>32) * odd >> 32)
}
