package main

import (
	"log/slog"
	"net/http"

	"github.com/shoal-ml/shoal/examples/internal/web"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

// service holds the handlers.
type service struct {
	*web.Service
	maxWords, maxChars int
	tag                tagFunc
}

var wording = web.Wording{
	Input: "the sentence", Done: "tagged", Doing: "tagging",
	Reply: func(r *web.Refusal) any { return map[string]string{"error": r.Reason} },
}

func newService(dev *exec.Device, o *options, tag tagFunc, log *slog.Logger) *service {
	s := &service{web.New(dev, &o.Options, wording, log), o.maxWords, o.maxChars, tag}
	s.Route("POST /tag", s.tagRequest)
	return s
}

func (s *service) tagRequest(w http.ResponseWriter, r *http.Request) (any, error) {
	words, err := s.readWords(w, r)
	if err != nil {
		return nil, err
	}
	var tags []string
	err = s.Do(r, func(g *graph.Graph) (err error) {
		tags, err = s.tag(g, words)
		return err
	})
	return map[string][]string{"tags": tags}, err
}
