package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/shoal-ml/shoal/checkpoint"
	"github.com/shoal-ml/shoal/examples/internal/clitest"
	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/examples/internal/saved"
	"github.com/shoal-ml/shoal/examples/internal/synthetic"
	"github.com/shoal-ml/shoal/examples/tagger/model"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDevice(t *testing.T) *exec.Device {
	dev := exec.NewCPU()
	t.Cleanup(func() { dev.Close() })
	return dev
}

func start(t *testing.T, dev *exec.Device, flags string, tag tagFunc, log io.Writer) *service {
	o, err := parse(strings.Fields(flags), io.Discard)
	must(t, err)
	s := newService(dev, o, tag, slog.New(slog.NewTextHandler(log, nil)))
	t.Cleanup(func() { s.Batcher.Close() })
	return s
}

// ask returns the status and the body of a reply, with no network.
func ask(ctx context.Context, s *service, route, body string) string {
	method, path, _ := strings.Cut(route, " ")
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body)))
	return fmt.Sprint(w.Code, " ", w.Body)
}

// post is ask over a connection.
func post(url, body string) string {
	response, err := http.Post(url+"/tag", "application/json", strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a short one will not match
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want it to contain %q", got, want)
		}
	}
}

func until(done func() bool) {
	for !done() {
		runtime.Gosched()
	}
}

// echo tags each word with itself, after a read. With a gate, it waits for that first.
func echo(gate chan bool) tagFunc {
	return func(g *graph.Graph, words []string) ([]string, error) {
		if words[0] == "panic" {
			panic(words[0])
		} else if gate != nil {
			<-gate
		}
		_, err := g.Constant(graph.Dims(1), 1).Scalar()
		return words, err
	}
}

func TestTrainsServesAndEndsOnASignal(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("it trains a model to the end, and signals itself")
	}
	out, stdout := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- errors.Join(run([]string{"-addr", "127.0.0.1:0"}, stdout, io.Discard), stdout.Close())
	}()
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(<-ended)
	}
	url := strings.TrimSpace(strings.TrimPrefix(line, "listening on "))
	contains(t, post(url, `{"words": ["the", "calm", "light", "round", "a", "blorp"]}`), `200 {"tags":["DET","ADJ","NOUN","VERB","DET","NOUN"]}`)
	self, err := os.FindProcess(os.Getpid())
	must(t, err)
	must(t, self.Signal(os.Interrupt))
	must(t, <-ended)
}

func TestSavedModelTagsAlikeAloneAndInACrowd(t *testing.T) {
	var lexicon corpus.Lexicon
	sentences := synthetic.Sentences(&lexicon, 48, 1)
	lexicon.Freeze()
	dev, path := newDevice(t), filepath.Join(t.TempDir(), "model")
	params := graph.NewParams(dev, graph.Seed(1))
	tagger := model.New(params, &lexicon.Words, &lexicon.Labels, model.Config{Hidden: 8, Chars: true, CRF: true})
	flags := map[string]any{"hidden": 8, "chars": true, "crf": true}
	must(t, checkpoint.Save(path, params, saved.Describe(saved.TaggerProgram, flags, &lexicon)...))
	loaded, err := newTagger(dev, path, io.Discard)
	must(t, err)
	s := start(t, dev, "", loaded.tag, io.Discard)

	var crowd sync.WaitGroup
	for i, sentence := range sentences {
		sentence.Words[0].Form = fmt.Sprint("unknown", i)
		tags, err := tagger.Predict(graph.New(dev), sentence)
		must(t, err)
		var words, names []string
		for j, word := range sentence.Words {
			words, names = append(words, word.Form), append(names, lexicon.Labels.Word(tags[j]))
		}
		crowd.Go(func() {
			contains(t, ask(t.Context(), s, "POST /tag", `{"words": ["`+strings.Join(words, `","`)+`"]}`), `200 {"tags":["`+strings.Join(names, `","`)+`"]}`)
		})
	}
	crowd.Wait()
	contains(t, ask(t.Context(), s, "GET /metrics", ""), "\nshoal_batch_width_sum 48\n", "\nshoal_requests_total{code=\"200\"} 48\n",
		"# TYPE shoal_request_duration_seconds histogram\n", "\nshoal_request_duration_seconds_count 48\n")
}

func TestBadRequests(t *testing.T) {
	var log strings.Builder
	dev := newDevice(t)
	s := start(t, dev, "-max-words 2 -max-body 2000", echo(nil), &log)
	for body, want := range map[string][]string{
		"\ufeff" + `{"words": ["<b>"]} `: {`200 {"tags":["\u003cb\u003e"]}`},
		``:                               {"400 ", "found nothing"},
		`the light`:                      {"400 ", "invalid character"},
		`{"words": ["a"`:                 {"400 ", "unexpected EOF"},
		`{"words": "a"}`:                 {"400 ", "a misplaced string"},
		`{"words": []}`:                  {"400 ", "found no words"},
		`{"words": ["a", null]}`:         {"400 ", "word 2 is empty"},
		`{"words": ["a"]} {}`:            {"400 ", "nothing after it"},
		`{"<i>\nlevel=INFO": 1}`:         {"400 ", `unknown field \"\u003ci\u003e\\nlevel`},
		"{\"words\": [\"caf\xe9\"]}":     {"400 ", "not UTF-8"},
		`{"words": ["a", "b", "c"]}`:     {"413 ", "3 words, and the limit is 2"},
		strings.Repeat(" ", 2001):        {"413 ", "more than 2000 bytes"},
		`{"words": ["panic"]}`:           {`500 {"error":"tagging failed; the server's log says why"}`},

		`{"words": ["` + strings.Repeat("a", 1025) + `"]}`: {"413 ", "word 1 has 1025 bytes"},
	} {
		contains(t, ask(t.Context(), s, "POST /tag", body), want...)
	}
	if lines := strings.Count(log.String(), "\n"); lines != 13 {
		t.Errorf("13 failures made %d lines of log:\n%s", lines, &log)
	}
	contains(t, ask(t.Context(), s, "GET /tag", ""), "405 ")
	contains(t, ask(t.Context(), s, "GET /healthz", ""), `200 {"status":"ok"}`)
	dev.Close()
	contains(t, ask(t.Context(), s, "GET /healthz", ""), "503 ")
}

const sentence = `{"words": ["a"]}`

func TestBusyLateAndCancelledRequests(t *testing.T) {
	gate := make(chan bool)
	s := start(t, newDevice(t), "-running 1 -queued 1", echo(gate), io.Discard)
	s.HalfClose = 0
	replies := make(chan string)
	go func() { replies <- ask(t.Context(), s, "POST /tag", sentence) }()
	until(func() bool { return s.Batcher.Stats().Running == 1 })
	ctx, cancel := context.WithCancel(t.Context())
	go func() { replies <- ask(ctx, s, "POST /tag", sentence) }()
	until(func() bool { return s.Batcher.Stats().Queued == 1 })
	contains(t, ask(t.Context(), s, "POST /tag", sentence), `503 {"error":"the server is busy"}`)
	contains(t, ask(t.Context(), s, "GET /metrics", ""), "\nshoal_requests_running 1\n", "\nshoal_requests_queued 1\n")
	cancel()
	contains(t, <-replies, "408 ", "connection was closed")
	contains(t, ask(t.Context(), s, "GET /metrics", ""), `{code="499"} 1`)

	hasty := start(t, newDevice(t), "-timeout 1ms", s.tag, io.Discard)
	hasty.Batcher = s.Batcher
	contains(t, ask(t.Context(), hasty, "POST /tag", sentence), "504 ", "not tagged within 1ms")
	close(gate)
	contains(t, <-replies, "200 ")
}

// listen serves on a port of its own until it is told to shut down.
func listen(t *testing.T, s *service) (address string, shutDown func(), ended chan error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended = make(chan error, 1)
	go func() { ended <- s.Serve(ctx, listener) }()
	return listener.Addr().String(), cancel, ended
}

// lineLog hands on each line that is logged.
type lineLog chan string

func (l lineLog) Write(line []byte) (int, error) { l <- string(line); return len(line), nil }

func TestShutdownFinishesRequests(t *testing.T) {
	gate, log, replies := make(chan bool), make(lineLog, 8), make(chan string)
	s := start(t, newDevice(t), "", echo(gate), log)
	address, shutDown, ended := listen(t, s)
	go func() { replies <- post("http://"+address, sentence) }()
	until(func() bool { return s.Batcher.Stats().Running == 1 })
	shutDown()
	contains(t, <-log, "shutting down")
	close(gate)
	contains(t, <-replies, `200 {"tags":["a"]}`)
	must(t, <-ended)
}

func TestStalledBody(t *testing.T) {
	address, shutDown, ended := listen(t, start(t, newDevice(t), "-timeout 250ms", echo(nil), io.Discard))
	conn, err := net.Dial("tcp", address)
	must(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "POST /tag HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
	text, err := io.ReadAll(conn)
	must(t, err)
	contains(t, string(text), "HTTP/1.1 408 ", "Content-Type: application/json\r\n", "nosniff")
	shutDown()
	must(t, <-ended)
}

func TestBadCommandLines(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{
		"-addr 127.0.0.1:0 -load missing": "open missing: ",
		"-addr 8080":                      "missing port",
		"-addr=":                          "-addr needs a host and a port",
		"-load=":                          "needs the name of a file",
		"-running 0":                      "-running is 0",
		"-timeout 0":                      "-timeout is 0s",
		"-hidden 8":                       "not defined: -hidden",
		"model":                           "give a model with -load",
	})
}
