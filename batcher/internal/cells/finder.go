package cells

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/batcher/internal/cuts"
	"github.com/shoal-ml/shoal/batcher/internal/template"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Finder builds a Graph, flush by flush.
type Finder struct {
	Graph
	Templates template.Cache
	cfg       planning.Config

	signatures flat.Interner
	ready      []bool  // by place: it has a value, or will once its kind is compiled
	contexts   []int32 // by place: the slot, plus 1, of the latest product that it is or descends from
	moves      []move
	denseViews denseViews

	// Of the latest flush.
	start      Length
	matched    int               // its runs so far
	shared     []planning.Shared // those that are still to come
	nextShared int32             // none lies before it
	guesses    [][2]*cell        // by hint
	guess      [2]*cell          // for the run that is being split
	lookups    [8]*cell          // by slot, roughly
	readers    []int32           // by instance, from its first: the latest that has read nothing else, or 0
	catalog
	kinds
	edges
	calls
	templateOf []*template.Template // by cell
	bySlot     flat.Buckets         // the edges
	pieces     []piece
	pending    [2][]int32
}

// NewFinder returns a finder with an empty graph.
func NewFinder(t *tape.Tape, cfg planning.Config) *Finder {
	f := &Finder{Graph: Graph{Tape: t}, cfg: cfg, ready: make([]bool, specialPlaces), contexts: make([]int32, specialPlaces)}
	f.Places = flat.Filled(f.Places, specialPlaces, Place{Op: -1, Column: -1})
	return f
}

// Seen returns the number of nodes that earlier flushes have matched.
func (f *Finder) Seen() int32 { return int32(len(f.where)) }

// IsComplete reports whether there are no new nodes, and all targets are in memory.
func (f *Finder) IsComplete(targets []int32) bool {
	return len(f.where) == len(f.Tape.Nodes) && !slices.ContainsFunc(targets, func(id int32) bool { _, _, ok := f.Find(id); return !ok })
}

// Begin begins a flush, which goes on with calls of Match and ends with Compile.
func (f *Finder) Begin() {
	f.start, f.matched, f.guesses, f.guess, f.readers = f.Len(), 0, f.guesses[:0], [2]*cell{}, f.readers[:0]
	f.catalog.reset()
	f.kinds.reset()
	f.edges.reset()
	f.calls.reset()
	clear(f.lookups[:])
}

// Match adds instances for new nodes, and for whatever they need that is not in memory. It is given
// all the flush's cuts and shared nodes so far, and a number above the hints.
func (f *Finder) Match(runs []cuts.Cut, hints int, shared []planning.Shared) {
	if runs, f.matched = runs[f.matched:], len(runs); len(runs) == 0 {
		return
	}
	done, _ := slices.BinarySearchFunc(shared, runs[0].From, func(s planning.Shared, id int32) int { return int(s.Node - id) })
	f.shared, f.nextShared, f.guesses = shared[done:], 0, flat.Zeroed(f.guesses, hints)
	f.where = flat.Resized(f.where, int(runs[len(runs)-1].To))
	nodes := f.Tape.Nodes
	for _, run := range runs {
		c := f.guesses[run.Hint][0]
		if own := nodes[run.From:run.To]; c == nil || run.To > f.nextShared || !c.matches(own, run.From) || !f.addRunFast(c, own, run.From) {
			f.addRun(run)
		}
	}
}

// addRun adds a run that is most likely one instance, of the cell that the like was before.
func (f *Finder) addRun(run cuts.Cut) {
	nodes := f.Tape.Nodes[:run.To]
	for int(run.From) < len(nodes) {
		n := &nodes[run.From]
		if n.Op == tape.Call {
			run.From = f.addCall(run.From, n)
			continue
		}
		original := f.originalOf(run.From)
		if f.nextShared >= run.To && n.Op != tape.Lookup {
			for _, c := range &f.guesses[run.Hint] {
				if c != nil && c.matches(nodes[run.From:], run.From) && f.addInstance(c, nodes[run.From:], run.From) {
					return
				}
			}
		}
		if !f.isApart(n) && (original < 0 || original == run.From) {
			f.addPieces(run)
			return
		}
		run.From = f.addApart(run.From, original)
	}
	f.originalOf(run.To)
}

// apartOps are in no cell with other nodes.
const apartOps = 1<<tape.Param | 1<<tape.Lookup | 1<<tape.Excerpt | 1<<tape.Operand | 1<<tape.Call | 1<<tape.Result

func (f *Finder) isApart(n *tape.Node) bool {
	return uint64(apartOps)>>n.Op&1 != 0 || n.Flags&tape.Strided != 0 || !f.cfg.Runs(planning.Views) && n.Op.IsView()
}

// originalOf returns that of a node that is shared, and else -1. The nodes of its calls must not go back.
func (f *Finder) originalOf(id int32) int32 {
	for len(f.shared) > 0 && f.shared[0].Node < id {
		f.shared = f.shared[1:]
	}
	if len(f.shared) == 0 {
		f.nextShared = math.MaxInt32
	} else if f.nextShared = f.shared[0].Node; f.nextShared == id {
		return f.shared[0].Original
	}
	return -1
}

// addApart places a node that is apart or a repeat, and returns the next node that is not placed.
func (f *Finder) addApart(id, original int32) (next int32) {
	switch n := &f.Tape.Nodes[id]; {
	case original >= 0 && original != id:
		if int(original) < f.start.nodes { // or each repeat would compute it again
			f.operand(original)
		}
		f.where[id] = f.where[original]
	case n.Op == tape.Lookup:
		f.addLookup(id)
	case n.Op == tape.Param && !f.cfg.NodeGradients: // products read it in place
		f.where[id] = nowhere
	case n.Op == tape.Operand:
		return f.skipDefinition(id)
	case n.Op.IsView() && f.cfg.Runs(planning.Views):
		f.where[id] = f.look(n)
	case n.Op.IsView():
		f.where[id] = f.addCopy(id, f.look(n))
	default:
		f.addAlone(id)
	}
	return id + 1
}

func (f *Finder) addLookup(id int32) {
	nodes := f.Tape.Nodes[id : id+1]
	slot := f.Tape.SlotOf(&nodes[0])
	c := &f.lookups[slot%len(f.lookups)]
	if *c == nil || int((*c).slot) != slot || !(*c).matches(nodes, id) {
		*c = f.pieceOf([]int32{id}, false).cell
	}
	f.addInstance(*c, nodes, id)
}
