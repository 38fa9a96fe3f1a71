package treebank_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/shoal-ml/shoal/treebank"
)

func ExampleReadCoNLLU() {
	file := strings.NewReader(`# text = Don't go
1-2	Don't	_	_	_	_	_	_	_	_
1	Do	do	AUX	VB	Mood=Imp	3	aux	_	_
2	n't	not	PART	RB	_	3	advmod	_	_
3	go	go	VERB	VB	_	0	root	_	_
`)
	sentences, err := treebank.ReadCoNLLU("train.conllu", file)
	if err != nil {
		log.Fatal(err)
	}
	for _, word := range sentences[0].Words {
		fmt.Println(word.Form, word.UPOS, word.Head, word.Deprel)
	}
	// Output:
	// Do AUX 3 aux
	// n't PART 3 advmod
	// go VERB 0 root
}

func ExampleSentence_WriteTo() {
	s := treebank.NewSentence("Fish", "swim")
	s.Comments = []string{"# sent_id = 1"}
	s.Words[0].Head, s.Words[0].Deprel = 2, "nsubj"
	s.Words[1].Head, s.Words[1].Deprel = 0, "root"
	if _, err := s.WriteTo(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// # sent_id = 1
	// 1	Fish	_	_	_	_	2	nsubj	_	_
	// 2	swim	_	_	_	_	0	root	_	_
}

func ExampleReadTrees() {
	trees, err := treebank.ReadTrees("train.txt", strings.NewReader("(3 (2 a) (4 gem))"))
	if err != nil {
		log.Fatal(err)
	}
	for node := range trees[0].Nodes() {
		fmt.Println(node.Label, len(node.Children), node)
	}
	// Output:
	// 3 2 (3 (2 a) (4 gem))
	// 2 0 (2 a)
	// 4 0 (4 gem)
}
