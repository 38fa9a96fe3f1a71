package treebank

import (
	"iter"
	"strings"
)

// Tree is a node with all that lies below it. A leaf has a word and no children.
type Tree struct {
	// Label is what follows the opening bracket, such as a category or a sentiment.
	Label string
	// Word is empty, except at a leaf.
	Word string
	// Children are in order from left to right.
	Children []Tree
}

// Nodes yields the tree and all its subtrees in the order of their opening brackets:
// parents before children, and leaves from left to right.
func (t Tree) Nodes() iter.Seq[Tree] {
	return func(yield func(Tree) bool) { t.walk(yield) }
}

func (t *Tree) walk(yield func(Tree) bool) bool {
	if !yield(*t) {
		return false
	}
	for i := range t.Children {
		if !t.Children[i].walk(yield) {
			return false
		}
	}
	return true
}

// String returns the tree in brackets, on one line. It escapes nothing, so [ReadTrees]
// reads it back only if no label or word has a bracket or a blank.
func (t Tree) String() string {
	var b strings.Builder
	t.print(&b)
	return b.String()
}

func (t Tree) print(b *strings.Builder) {
	b.WriteString("(" + t.Label)
	if len(t.Children) == 0 {
		b.WriteString(" " + t.Word)
	}
	for _, child := range t.Children {
		b.WriteByte(' ')
		child.print(b)
	}
	b.WriteByte(')')
}
