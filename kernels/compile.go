package kernels

import (
	"slices"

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
	conditions    []int // those of the scalars by which Selects choose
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
	// holds says that no scalar condition is zero, as in an update that is not skipped.
	holds bool
}

const (
	// maxPrograms bounds the programs that a runner remembers.
	maxPrograms = 4096
	// callCostFloats is the copy that takes as long as starting and ending a kernel.
	callCostFloats = 24
)

// compiled returns the program of the current step.
func (r *runner) compiled() *program {
	key := programKey{source: r.step.Program, inPlace: r.step.InPlace}
	p := r.programOf(key)
	mayFail := func(slot int) bool {
		l := &p.loads[slot]
		return !r.in[l.Operand].Constant() || r.scalar(l, 0) == 0
	}
	if key.holds = len(p.conditions) > 0 && !slices.ContainsFunc(p.conditions, mayFail); key.holds {
		return r.programOf(key)
	}
	return p
}

func (r *runner) programOf(key programKey) *program {
	p := r.programs[key]
	if p == nil {
		if len(r.programs) == maxPrograms {
			clear(r.programs)
		}
		p = compile(r.set, key)
		r.programs[key] = p
	}
	return p
}

// definition is an instruction in single-assignment form. Values are numbered:
// first the loads, then the definitions.
type definition struct {
	op     elem.Op // NumOps if the kernel is that of no one operation
	kernel simd.Map
	args   []int
	k      float32
}

func compile(set *simd.Set, key programKey) *program {
	source, loads := key.source, len(key.source.Loads)
	defs, stored := rename(set, source, key.holds)
	p := &program{loads: source.Loads, stores: source.Stores}
	for slot, load := range source.Loads {
		reads := func(d definition) bool { return slices.Contains(d.args, slot) }
		if load.Scalar && (slices.ContainsFunc(defs, reads) || slices.Contains(stored, slot)) {
			p.scalars = append(p.scalars, slot)
		}
		if load.Scalar && slices.ContainsFunc(defs, func(d definition) bool { return d.op == elem.Select && d.args[0] == slot }) {
			p.conditions = append(p.conditions, slot)
		}
	}
	p.assignSlots(placeStores(set, joinPairs(set, defs, loads, stored), loads, stored, key.inPlace))
	p.tile = min(max(cacheFloats/max(p.slots, 1)/sweepFloats*sweepFloats, minTile), maxTile)
	accesses := loads + len(stored)
	p.longRow = min(callCostFloats*len(p.code)/max(accesses, 1), minTile/2)
	return p
}

// placeStores gives loads and stored values their slots. A value is computed
// straight into its store's slot if it can be, and is copied there at the end if not.
func placeStores(set *simd.Set, defs []definition, loads int, stored []int, inPlace bool) ([]definition, map[int]int) {
	appendCopy := func(v int) int {
		defs = append(defs, definition{op: elem.NumOps, kernel: set.Copy, args: []int{v}})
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
func rename(set *simd.Set, source *elem.Program, holds bool) (defs []definition, stored []int) {
	var valueIn [elem.MaxRegisters]int
	for v, load := range source.Loads {
		valueIn[load.Reg] = v
	}
	loads := source.Loads
	for _, in := range source.Code {
		var args []int
		for _, reg := range in.Src[:in.Op.Info().Arity] {
			args = append(args, valueIn[reg])
		}
		if holds && in.Op == elem.Select && args[0] < len(loads) && loads[args[0]].Scalar {
			valueIn[in.Dst] = args[1]
			continue
		}
		d := definition{in.Op, set.Maps[in.Op], args, in.K}
		if in.Op == elem.GELU {
			d.kernel = set.GELU
		}
		valueIn[in.Dst], defs = len(loads)+len(defs), append(defs, d)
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
