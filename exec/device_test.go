package exec_test

import (
	"errors"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

func sumOfOnes(g *graph.Graph, n int) (float32, error) {
	g.Reset()
	return g.Constant(graph.Dims(n), 1).Sum().Scalar()
}

func TestLogsFlushesAndGrowth(t *testing.T) {
	core, logs := observer.New(zap.DebugLevel)
	dev := exec.NewCPU(exec.Logger(zap.New(core)))
	defer dev.Close()
	g := graph.New(dev)
	for _, n := range []int{10, 10, 1 << 20} {
		if _, err := sumOfOnes(g, n); err != nil {
			t.Fatal(err)
		}
	}
	flushes := logs.FilterLevelExact(zap.DebugLevel).FilterMessage("plan flushed").FilterField(zap.Int("steps", 2))
	growth := logs.FilterLevelExact(zap.InfoLevel).FilterMessage("memory grew").All()
	if flushes.Len() != 3 || len(growth) != 2 {
		t.Fatalf("want 3 flushes of 2 steps, and growth twice; the log is %v", logs.All())
	}
	if logged, owned := growth[1].ContextMap()["owned_bytes"], dev.Stats().MemoryOwned; logged != owned {
		t.Errorf("the log says that %v bytes are owned, and the statistics %d", logged, owned)
	}
}

func TestUnusableDevices(t *testing.T) {
	for words, dev := range map[string]*exec.Device{
		"no device":              nil,
		"threads is -2":          exec.NewCPU(exec.Threads(-2)),
		`"mmx" is not available`: exec.NewCPU(exec.Instructions("mmx")),
	} {
		if _, err := sumOfOnes(graph.New(dev), 1); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error with %q", err, words)
		}
	}
}

func TestUseAfterClose(t *testing.T) {
	dev := exec.NewCPU()
	g, w := graph.New(dev), graph.NewParams(dev).Add("w", graph.Dims(1), graph.Constant(1))
	if err := errors.Join(dev.Close(), dev.Close()); err != nil {
		t.Fatal(err)
	}
	_, readErr := sumOfOnes(g, 1)
	_, paramErr := w.Values()
	for _, err := range []error{readErr, paramErr, dev.Wait()} {
		if !errors.Is(err, exec.ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	}
}

// A hook runs where the logger's writer does.
func TestALoggerMayUseTheDevice(t *testing.T) {
	var w *graph.Param
	calls := 0
	core, _ := observer.New(zap.DebugLevel)
	dev := exec.NewCPU(exec.Logger(zap.New(core, zap.Hooks(func(zapcore.Entry) error {
		if w != nil {
			w.SetFrozen(false)
			calls++
		}
		return nil
	}))))
	defer dev.Close()
	g := graph.New(dev)
	w = graph.NewParams(dev).Add("w", graph.Dims(1), graph.Constant(1))
	if err := errors.Join(g.Backward(g.Param(w).Square()), w.SetValues([]float32{2})); err != nil || calls < 3 {
		t.Errorf("got %v after %d entries", err, calls)
	}
}
