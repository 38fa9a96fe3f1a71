package pretrained_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/optim"
	"github.com/shoal-ml/shoal/pretrained"
)

func Example() {
	ctx := context.Background()
	model, err := pretrained.Fetch(ctx, exec.NewCPU(), "sentence-transformers/all-MiniLM-L6-v2", pretrained.Progress(os.Stderr))
	if err != nil {
		log.Fatal(err)
	}
	embeddings, err := model.Embed(ctx, "Fish swim.", "Birds fly.")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(embeddings[0].Vector)
}

// The models of these examples are tiny, and have random weights.
func ExampleModel_Rerank() {
	model, err := pretrained.Load(exec.NewCPU(), "testdata/models/bert-ranker")
	if err != nil {
		log.Fatal(err)
	}
	documents := []string{"birds fly", "fish swim", "the sea"}
	matches, err := model.Rerank(context.Background(), "who swims?", documents...)
	if err != nil {
		log.Fatal(err)
	}
	for _, match := range matches {
		fmt.Printf("%.2f %s\n", match.Score, documents[match.Index])
	}
	// Output:
	// -0.82 the sea
	// -0.83 fish swim
	// -0.85 birds fly
}

func ExampleModel_FindEntities() {
	model, err := pretrained.Load(exec.NewCPU(), "testdata/models/xlm-roberta-tagger")
	if err != nil {
		log.Fatal(err)
	}
	texts, err := model.FindEntities(context.Background(), "Ada sailed from Oslo")
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range texts[0].Entities {
		fmt.Println(e.Label, e.Start, e.End, e.Text)
	}
	// Output:
	// PER 0 3 Ada
	// PER 4 10 sailed
	// PER 11 15 from
	// PER 16 20 Oslo
}

// A request of a server records the model into its own graph, and batches with the others.
func ExampleModel_Vector() {
	dev := exec.NewCPU()
	defer dev.Close()
	model, err := pretrained.Load(dev, "testdata/models/qwen3-embedder", pretrained.MaxTokens(8), pretrained.Truncate())
	if err != nil {
		log.Fatal(err)
	}
	server := graph.NewServer(dev)
	defer server.Close()

	var vector []float32
	tokens := model.Tokenize("more than the model takes")
	err = server.Do(context.Background(), func(g *graph.Graph) (err error) {
		vector, err = model.Vector(g, tokens).Values()
		return err
	})
	fmt.Printf("%d %+v %v\n", len(vector), tokens.Usage(), err)
	// Output: 8 {Tokens:8 Truncated:true} <nil>
}

// A head of your own, trained together with the encoder.
func ExampleModel_HiddenWords() {
	dev := exec.NewCPU()
	defer dev.Close()
	params := graph.NewParams(dev, graph.Seed(1))
	encoder, err := pretrained.Load(dev, "testdata/models/bert-old", pretrained.Under(params, "encoder"))
	if err != nil {
		log.Fatal(err)
	}
	encoder.Freeze(1) // the embeddings
	head := nn.NewLinear(params.Sub("head"), encoder.HiddenSize(), 2)
	opt, g := optim.NewAdamW(params, 0.01, 0.01, optim.Warmup(10), optim.LinearDecay(100)), graph.New(dev, graph.Seed(1))

	words, tags := encoder.TokenizeWords([]string{"the", "ship", "sailed"}), []int{0, 0, 1}
	for range 100 {
		g.Reset()
		loss := head.Apply(encoder.HiddenWords(g, words)).NegLogSoftmaxColumns(0, tags...).Mean()
		if err := errors.Join(g.Backward(loss), opt.Step()); err != nil {
			log.Fatal(err)
		}
	}
	g.Reset()
	g.SetDropout(false)
	fmt.Println(head.Apply(encoder.HiddenWords(g, words)).Argmax(0).Ints())
	// Output: [0 0 1] <nil>
}
