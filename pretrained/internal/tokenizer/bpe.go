package tokenizer

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

// A long word is merged a window of symbols at a time, so that the time is linear. The
// tokens that reach into a window's overlap are made again, at the start of the next.
const (
	mergeWindow  = 1 << 14
	mergeOverlap = 1 << 12
)

// bpe joins neighbouring tokens, in the order of a list of merges (Sennrich et al., 2016).
type bpe struct {
	vocabulary
	merges       map[[2]int32]merge
	prefix       string // of the tokens that continue a word
	suffix       string // of those that end one
	byteTokens   []int32
	unknown      int32 // if none, unknown characters are dropped
	fuseUnknown  bool
	ignoreMerges bool // for a word that is itself a token
}

type merge struct{ rank, id int32 }

func newBPE(spec *modelSpec, unknown int32) (model, error) {
	m := &bpe{
		vocabulary: spec.Vocab, merges: make(map[[2]int32]merge, len(spec.Vocab.tokens)),
		prefix: or(spec.Prefix, ""), suffix: spec.Suffix, byteTokens: spec.byteTokens(),
		unknown: unknown, fuseUnknown: spec.FuseUnk, ignoreMerges: spec.IgnoreMerges,
	}
	// A merge is written "a b" or ["a", "b"].
	paired := bytes.HasPrefix(bytes.TrimSpace(bytes.TrimPrefix(spec.Merges, []byte("["))), []byte("["))
	var joined []byte
	for s, rank := (scalars{spec.Merges}), int32(0); ; rank++ {
		left, _, ok := s.next()
		if !ok {
			return m, nil
		}
		var right []byte
		if paired {
			right, _, _ = s.next()
		} else {
			left, right, _ = bytes.Cut(left, []byte(" "))
		}
		joined = append(append(joined[:0], left...), bytes.TrimPrefix(right, []byte(m.prefix))...)
		var ids [3]int32
		for i, tok := range [][]byte{left, right, joined} {
			if ids[i], ok = m.ids[string(tok)]; !ok {
				return nil, fmt.Errorf("the merge of %q and %q needs the token %q, which the vocabulary lacks", left, right, tok)
			}
		}
		m.merges[[2]int32{ids[0], ids[1]}] = merge{rank, ids[2]}
	}
}

func (m *bpe) tokenize(e *encoder, word text) {
	if m.ignoreMerges {
		if id, ok := m.ids[string(word.bytes)]; ok {
			e.emit(id, word, 0, word.len())
			return
		}
	}
	g := &e.merger
	g.waiting = g.waiting[:0]
	for read, start := 0, 0; read < word.len() || len(g.waiting) > 0; {
		for read < word.len() && len(g.waiting) < mergeWindow {
			read = m.addCharacter(e, word.bytes, read)
		}
		keep := len(g.waiting)
		if read < word.len() {
			keep -= mergeOverlap
		}
		g.merge(m.merges)
		i := 0
		for ; i < keep; i = int(g.symbols[i].next) {
			s := g.symbols[i]
			e.emit(s.id, word, start, start+int(s.size))
			start += int(s.size)
		}
		g.waiting = append(g.waiting[:0], g.waiting[i:]...)
	}
}

// addCharacter adds the symbols of the character at word[i], and returns its end.
func (m *bpe) addCharacter(e *encoder, word []byte, i int) int {
	_, n := utf8.DecodeRune(word[i:])
	key := word[i : i+n]
	if i > 0 && m.prefix != "" {
		e.key = append(append(e.key[:0], m.prefix...), key...)
		key = e.key
	}
	if i+n == len(word) && m.suffix != "" {
		e.key = append(append(e.key[:0], key...), m.suffix...)
		key = e.key
	}
	g := &e.merger
	switch id, known := m.ids[string(key)]; {
	case known:
		g.waiting = append(g.waiting, symbol{id: id, size: int32(n)})
	case canSpell(m.byteTokens, word[i:i+n]):
		for _, b := range word[i : i+n] {
			g.waiting = append(g.waiting, symbol{id: m.byteTokens[b], size: 1})
		}
	case m.unknown == none:
	case m.fuseUnknown && len(g.waiting) > 0 && g.waiting[len(g.waiting)-1].id == m.unknown:
		g.waiting[len(g.waiting)-1].size += int32(n)
	default:
		g.waiting = append(g.waiting, symbol{id: m.unknown, size: int32(n)})
	}
	return i + n
}

// symbol is a token in a linked list. One that was merged into its left neighbour has id none.
type symbol struct{ id, size, prev, next int32 }

// merger holds the buffers in which a word is merged.
type merger struct {
	waiting []symbol // unmerged, and not linked
	symbols []symbol
	queue   []uint64 // a min-heap of rank<<32 | index of the left symbol; some are out of date
}

// merge makes symbols from waiting: the lowest rank first, and then the leftmost.
func (g *merger) merge(merges map[[2]int32]merge) {
	g.symbols = append(g.symbols[:0], g.waiting...)
	s, n := g.symbols, int32(len(g.symbols))
	find := func(i int32) (merge, bool) {
		if i == none || s[i].next == n {
			return merge{}, false
		}
		m, ok := merges[[2]int32{s[i].id, s[s[i].next].id}]
		return m, ok
	}
	offer := func(i int32) {
		if m, ok := find(i); ok {
			g.push(uint64(m.rank)<<32 | uint64(i))
		}
	}
	for i := range n {
		s[i].prev, s[i].next = i-1, i+1
		offer(i)
	}
	for len(g.queue) > 0 {
		top := g.pop()
		i := int32(uint32(top))
		m, ok := find(i)
		if !ok || m.rank != int32(top>>32) {
			continue
		}
		right := &s[s[i].next]
		s[i].id, s[i].size, s[i].next, right.id = m.id, s[i].size+right.size, right.next, none
		if right.next < n {
			s[right.next].prev = i
		}
		offer(s[i].prev)
		offer(i)
	}
}

// push and pop stand in for container/heap, which would allocate for each element.
func (g *merger) push(x uint64) {
	q := append(g.queue, x)
	for i := len(q) - 1; i > 0 && q[i] < q[(i-1)/2]; i = (i - 1) / 2 {
		q[i], q[(i-1)/2] = q[(i-1)/2], q[i]
	}
	g.queue = q
}

func (g *merger) pop() uint64 {
	top, q := g.queue[0], g.queue[:len(g.queue)-1]
	g.queue[0] = g.queue[len(q)]
	for i, child := 0, 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1] < q[child] {
			child++
		}
		if q[i] <= q[child] {
			break
		}
		q[i], q[child] = q[child], q[i]
	}
	g.queue = q
	return top
}
