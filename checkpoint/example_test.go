package checkpoint_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/shoal-ml/shoal/checkpoint"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/optim"
)

// A run that stops and resumes ends exactly like one that does not.
func Example() {
	dir, err := os.MkdirTemp("", "runs")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	// train goes on from a file, if there is one yet, and saves to it.
	train := func(name string, until int) (loss float32) {
		dev := exec.NewCPU()
		defer dev.Close()
		params, g := graph.NewParams(dev, graph.Seed(1)), graph.New(dev, graph.Seed(1))
		layer, adam := nn.NewLinear(params, 8, 2), optim.NewAdam(params, 0.01)

		path, step := filepath.Join(dir, name), 0
		state := []checkpoint.Option{checkpoint.Optimizer(adam), checkpoint.Generator(g), checkpoint.Metadata("step", &step)}
		if err := checkpoint.Load(path, params, state...); err != nil && !errors.Is(err, os.ErrNotExist) {
			log.Fatal(err)
		}
		fmt.Printf("%s: steps %d to %d\n", name, step, until)
		for ; step < until; step++ {
			g.Reset()
			y := layer.Apply(g.Constant(graph.Dims(8), 1).Dropout(0.5)).NegLogSoftmax(step % 2)
			loss, err = y.Scalar()
			if err := errors.Join(err, g.Backward(y), adam.Step()); err != nil {
				log.Fatal(err)
			}
		}
		if err := checkpoint.Save(path, params, state...); err != nil {
			log.Fatal(err)
		}
		return loss
	}
	train("resumed", 5)
	fmt.Println(train("resumed", 10) == train("straight", 10))
	// Output:
	// resumed: steps 0 to 5
	// resumed: steps 5 to 10
	// straight: steps 0 to 10
	// true
}

// One layer of a PyTorch module is loaded from a file in the binary.
func ExamplePyTorch() {
	f, err := checkpoint.OpenFS(testdata, "testdata/pytorch-float16.safetensors") // testdata is an embed.FS
	if err != nil {
		log.Fatal(err)
	}
	dev := exec.NewCPU()
	defer dev.Close()
	for _, outputs := range []int{4, 5} {
		params := graph.NewParams(dev)
		nn.NewLinear(params, 6, outputs) // self.out = nn.Linear(6, 4)
		fmt.Println(f.Load(params, checkpoint.PyTorch(), checkpoint.Prefix("out")))
	}
	// Output:
	// <nil>
	// testdata/pytorch-float16.safetensors: the file does not fit the model: "out.weight" is [4 6] in the file and [5 6] in the model; "out.bias" is [4] in the file and [5] in the model
}

func ExampleVectors() {
	words := []string{"cat", "axolotl", "dog"}
	vectors, err := checkpoint.ReadVectors(strings.NewReader("dog 0.1 0.2\nthe 0.3 0.4\ncat 0.5 0.6\n"), checkpoint.Only(words))
	if err != nil {
		log.Fatal(err)
	}
	dev := exec.NewCPU()
	defer dev.Close()
	table := graph.NewParams(dev).AddTable("words", len(words), graph.Dims(vectors.Width()), graph.Constant(0))
	fmt.Println(vectors.Load(table, words))
	fmt.Println(table.Values())
	// Output:
	// 2 <nil>
	// [0.5 0.6 0 0 0.1 0.2] <nil>
}
