package kernels

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/kernels/internal/simd"
)

// program is an elem.Program rewritten to work on tiles without copying them.
// Its values are in slots: first one for each load, then one for each store, then
// temporaries. The slot of a load or store can be the operand's own memory.
type program struct {
	loads, stores []elem.Access
	code          []instr
	slots, tile   int   // a tile is at most that many floats
	scalars       []int // the slots of the loads that read one element for all
	// longRow is the width from which rows are run in place, one at a time. Below
	// it, copying the loads and stores costs less than the calls that it saves.
	longRow int
}

type instr struct {
	kernel simd.Map
	dst    int
	src    [3]int
	k      float32
}

type programKey struct {
	source  *elem.Program
	inPlace bool
}

const (
	// maxPrograms bounds the programs that a runner remembers.
	maxPrograms = 4096
	// callCostFloats is the copy that takes as long as starting and ending a kernel.
	callCostFloats = 24
)

// compiled returns the program of the current step.
func (r *runner) compiled() *program {
	key := programKey{r.step.Program, r.step.InPlace}
	p := r.programs[key]
	if p == nil {
		if len(r.programs) == maxPrograms {
			clear(r.programs)
		}
		p = compile(r.set, key.source, key.inPlace)
		r.programs[key] = p
	}
	return p
}

// definition is an instruction in single-assignment form. Values are numbered:
// first the loads, then the definitions.
type definition struct {
	kernel simd.Map
	args   []int
	k      float32
}

func compile(set *simd.Set, source *elem.Program, inPlace bool) *program {
	defs, stored := rename(set, source)
	loads := len(source.Loads)
	defs, slotOf := placeStores(set, defs, loads, stored, inPlace)
	p := &program{loads: source.Loads, stores: source.Stores}
	p.assignSlots(defs, slotOf)
	for slot, load := range source.Loads {
		if load.Scalar {
			p.scalars = append(p.scalars, slot)
		}
	}
	p.tile = min(max(cacheFloats/max(p.slots, 1)/sweepFloats*sweepFloats, minTile), maxTile)
	accesses := loads + len(stored)
	p.longRow = min(callCostFloats*len(p.code)/max(accesses, 1), minTile/2)
	return p
}

// placeStores gives loads and stored values their slots. A value is computed
// straight into its store's slot if it can be, and is copied there at the end if not.
func placeStores(set *simd.Set, defs []definition, loads int, stored []int, inPlace bool) ([]definition, map[int]int) {
	appendCopy := func(v int) int {
		defs = append(defs, definition{kernel: set.Copy, args: []int{v}})
		return loads + len(defs) - 1
	}
	// An output may be an input's memory, and so is not written until all loads
	// have been used.
	firstDirect := loads
	if inPlace {
		for i, v := range stored {
			if v < loads {
				stored[i] = appendCopy(v)
			}
		}
		firstDirect = max(loads, lastUseOfLoads(defs, loads))
	}
	slotOf := map[int]int{}
	for v := range loads {
		slotOf[v] = v
	}
	for i, v := range stored {
		if _, taken := slotOf[v]; taken || v < firstDirect {
			v = appendCopy(v)
		}
		slotOf[v] = loads + i
	}
	return defs, slotOf
}

// rename returns a program's definitions and the value of each of its stores.
func rename(set *simd.Set, source *elem.Program) (defs []definition, stored []int) {
	var valueIn [elem.MaxRegisters]int
	for v, load := range source.Loads {
		valueIn[load.Reg] = v
	}
	define := func(op elem.Op, k float32, args ...int) int {
		defs = append(defs, definition{set.Maps[op], args, k})
		return len(source.Loads) + len(defs) - 1
	}
	for _, in := range source.Code {
		var args []int
		for _, reg := range in.Src[:in.Op.Info().Arity] {
			args = append(args, valueIn[reg])
		}
		if in.Op == elem.GELU { // from operations that have SIMD kernels
			erf := define(elem.Erf, 0, define(elem.Scale, 1/math.Sqrt2, args[0]))
			valueIn[in.Dst] = define(elem.MulGrad, 0, define(elem.Scale, 0.5, define(elem.Shift, 1, erf)), args[0])
		} else {
			valueIn[in.Dst] = define(in.Op, in.K, args...)
		}
	}
	for _, store := range source.Stores {
		stored = append(stored, valueIn[store.Reg])
	}
	return defs, stored
}

// lastUses gives, for each value, the last value computed from it, or else 0.
func lastUses(defs []definition, loads int) []int {
	last := make([]int, loads+len(defs))
	for i, d := range defs {
		for _, v := range d.args {
			last[v] = loads + i
		}
	}
	return last
}

func lastUseOfLoads(defs []definition, loads int) int {
	last := 0
	for _, use := range lastUses(defs, loads)[:loads] {
		last = max(last, use)
	}
	return last
}

// assignSlots emits the code, and gives temporaries to the values that have no
// slot yet. It reuses the one freed last, which is the likeliest to be in cache.
func (p *program) assignSlots(defs []definition, slotOf map[int]int) {
	loads, fixed := len(p.loads), len(p.loads)+len(p.stores)
	p.slots = fixed
	last := lastUses(defs, loads)
	var free []int
	for i, d := range defs {
		v, in := loads+i, instr{kernel: d.kernel, k: d.k}
		for j, arg := range d.args {
			in.src[j] = slotOf[arg]
			if last[arg] == v && in.src[j] >= fixed {
				free, last[arg] = append(free, in.src[j]), 0
			}
		}
		if _, ok := slotOf[v]; !ok {
			if len(free) == 0 {
				free = append(free, p.slots)
				p.slots++
			}
			slotOf[v], free = free[len(free)-1], free[:len(free)-1]
		}
		in.dst = slotOf[v]
		p.code = append(p.code, in)
	}
}
