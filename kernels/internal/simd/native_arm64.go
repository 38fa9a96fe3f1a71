package simd

import "github.com/shoal-ml/shoal/internal/elem"

// native completes the NEON set, which every arm64 processor runs, with plain Go.
func native() []*Set {
	s := neon()
	s.Pack, s.Transpose, s.AddRows = pack, transpose, addRowsBy(s.Maps[elem.Add])
	s.Sum, s.Dot, s.Max = sum, dot, largest
	s.Dots, s.Weigh, s.Prefetch = dots, weigh, prefetch
	return []*Set{s}
}
