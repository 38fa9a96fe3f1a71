package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/lines"
)

// Vectors is pretrained word vectors. It never changes, and is safe for concurrent use.
type Vectors struct {
	width  int
	words  []string
	byWord map[string]vector
}

type vector struct {
	values []float32
	line   int
}

// OpenVectors reads a text file with a word and its numbers on each line, as GloVe
// writes, or with the count of words and the width on a line before them, as word2vec
// and fastText do. The file may be gzipped. It takes [Only].
func OpenVectors(path string, options ...Option) (*Vectors, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadVectors(f, options...)
}

// ReadVectors is like [OpenVectors], and reads r to its end.
func ReadVectors(r io.Reader, options ...Option) (*Vectors, error) {
	c := newConfig(options, "Only")
	if err := cmp.Or(c.Err, args.NotNil("the reader", r)); err != nil {
		return nil, err
	}
	p := vectorParser{Vectors: &Vectors{byWord: map[string]vector{}}, only: c.only}
	err := parseText(r, func(text io.Reader) error {
		p.Scanner = lines.New(nameOf(r), text, lines.Format{MaxBytes: maxText, KeepMarks: true})
		return p.parse()
	})
	if err != nil {
		return nil, err
	}
	return p.Vectors, nil
}

// Width returns the number of elements in a vector.
func (v *Vectors) Width() int { return v.width }

// Words returns the words in the order of the file.
func (v *Vectors) Words() []string { return slices.Clone(v.words) }

// Load gives row i of a table the vector of words[i], and returns how many words
// have one. All other rows keep their values. Words must match exactly.
func (v *Vectors) Load(table *graph.Param, words []string) (found int, err error) {
	values, err := table.Values()
	if err != nil {
		return 0, err
	}
	if s := table.Shape(); s.Rank() != 2 || s.Dim(0) != v.width || s.Dim(1) < len(words) {
		return 0, errorf(ErrMismatch, "%d words with vectors of width %d do not go into %q, which has %d rows of width %d",
			len(words), v.width, table.Name(), s.Size()/s.Dim(0), s.Dim(0))
	}
	for row, word := range words {
		if vector, ok := v.byWord[word]; ok {
			copy(values[row*v.width:], vector.values)
			found++
		}
	}
	return found, table.SetValues(values)
}

type vectorParser struct {
	*lines.Scanner
	*Vectors
	only   map[string]bool
	fields []string
	values []float32
}

func (p *vectorParser) parse() error {
	promised, promisedAt, count := 0, 0, 0
	for p.NextFilled() {
		p.fields = slices.AppendSeq(p.fields[:0], p.Fields())
		if words, width, ok := parseCounts(p.fields); ok && p.width == 0 {
			promised, promisedAt, p.width = words, p.Number, width
		} else if count++; promisedAt > 0 && count > promised {
			return p.Errorf("line %d promises only %d vectors", promisedAt, promised)
		} else if err := p.parseVector(); err != nil {
			return p.Errorf("%w", err)
		}
	}
	switch {
	case p.Err != nil:
		return p.Err
	case count < promised:
		return p.ErrorAt(promisedAt, "this line promises %d vectors, and the file has %d", promised, count)
	case count == 0:
		return p.Errorf("the file has no vectors")
	}
	return nil
}

// parseCounts recognises the first line of word2vec.
func parseCounts(fields []string) (words, width int, ok bool) {
	if len(fields) != 2 {
		return 0, 0, false
	}
	words, wordsErr := strconv.Atoi(fields[0])
	width, widthErr := strconv.Atoi(fields[1])
	return words, width, cmp.Or(wordsErr, widthErr) == nil && words >= 0 && width > 0
}

// parseVector takes the numbers from the end of the line, so that a word may have
// spaces in it, unless what follows one could be a number too many.
func (p *vectorParser) parseVector() error {
	if p.width == 0 {
		first := slices.IndexFunc(p.fields[1:], looksNumeric)
		if first < 0 {
			return errors.New("want a word and its numbers, separated by spaces")
		}
		p.width = len(p.fields) - 1 - first
	}
	parts := len(p.fields) - p.width
	if parts < 1 || slices.ContainsFunc(p.fields[1:parts], looksNumeric) {
		return fmt.Errorf("want a word and %d numbers, found %d fields", p.width, len(p.fields))
	}
	p.values = p.values[:0]
	for _, field := range p.fields[parts:] {
		v, err := parseNumber(field)
		if err != nil {
			return err
		}
		p.values = append(p.values, v)
	}
	return p.keep(strings.Join(p.fields[:parts], " "))
}

// looksNumeric is also true of what is meant as a number but cannot be read as one, such as 0,5 or nan.
func looksNumeric(field string) bool {
	_, err := strconv.ParseFloat(strings.NewReplacer(",", ".", "−", "-").Replace(field), 64)
	return !errors.Is(err, strconv.ErrSyntax)
}

func (p *vectorParser) keep(word string) error {
	switch old, seen := p.byWord[word]; {
	case seen && !slices.Equal(old.values, p.values):
		return fmt.Errorf("the word %.40q has another vector on line %d", word, old.line)
	case !seen && (p.only == nil || p.only[word]):
		word = strings.Clone(word) // or it would keep its whole line alive
		p.words, p.byWord[word] = append(p.words, word), vector{slices.Clone(p.values), p.Number}
	}
	return nil
}
