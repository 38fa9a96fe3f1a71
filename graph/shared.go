package graph

// sharedKey names a table of indices that every example would otherwise make anew.
type sharedKey struct {
	kind    string
	numbers [8]int
}

// share returns the valid expression with a key, or else records it.
func (g *Graph) share(key sharedKey, record func() Expr) Expr {
	x := g.shared[key]
	if x.node() == nil {
		if x = record(); g.shared == nil {
			g.shared = map[sharedKey]Expr{}
		}
		g.shared[key] = x
	}
	return x
}
