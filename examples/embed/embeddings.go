package main

import (
	"encoding/binary"
	"encoding/json"
	"net/http"
)

type embeddingsRequest struct {
	Input      json.RawMessage `json:"input"`
	Format     string          `json:"encoding_format"`
	Dimensions *int            `json:"dimensions"`
	Model      string          `json:"model"` // any; the reply names the one that there is
	User       string          `json:"user"`  // unused
}

type embeddingsReply struct {
	Object string      `json:"object"`
	Data   []embedding `json:"data"`
	Model  string      `json:"model"`
	Usage  tokenUsage  `json:"usage"`
}

type embedding struct {
	Object    string `json:"object"`
	Index     int    `json:"index"`
	Embedding any    `json:"embedding"`
	Truncated bool   `json:"truncated,omitempty"`
}

// embed answers as OpenAI's /v1/embeddings does.
func (s *service) embed(w http.ResponseWriter, r *http.Request) (any, error) {
	var request embeddingsRequest
	if err := s.ReadJSON(w, r, &request, `want {"input": ["some", "texts"]}`); err != nil {
		return nil, err
	}
	size := s.model.VectorSize()
	if request.Dimensions != nil {
		size = *request.Dimensions
	}
	switch {
	case s.model.Labels() != nil:
		return nil, invalid("model", "%s is a cross-encoder, which serves only /rerank", s.name)
	case request.Format != "" && request.Format != "float" && request.Format != "base64":
		return nil, invalid("encoding_format", "encoding_format is %.40q, and must be float or base64", request.Format)
	case size < 1 || size > s.model.VectorSize():
		return nil, invalid("dimensions", "dimensions is %d, and must be from 1 to %d", size, s.model.VectorSize())
	}
	texts, err := readTexts("input", request.Input)
	if err != nil {
		return nil, err
	}
	inputs, used, err := s.tokenize("input", texts, s.model.Tokenize)
	if err != nil {
		return nil, err
	}
	vectors, err := s.compute(r, inputs, s.model.Vector)
	if err != nil {
		return nil, err
	}
	reply := embeddingsReply{"list", make([]embedding, len(vectors)), s.name, used}
	for i, vector := range vectors {
		reply.Data[i] = embedding{"embedding", i, encode(shorten(vector, size), request.Format), inputs[i].Usage().Truncated}
	}
	return reply, nil
}

// shorten keeps the first elements of a vector, and its norm.
func shorten(vector []float32, size int) []float32 {
	if kept := norm(vector[:size]); size < len(vector) && kept > 0 {
		factor := norm(vector) / kept
		for i, x := range vector[:size] {
			vector[i] = float32(float64(x) * factor)
		}
	}
	return vector[:size]
}

func encode(vector []float32, format string) any {
	if format != "base64" {
		return vector
	}
	bytes, _ := binary.Append(nil, binary.LittleEndian, vector) // it takes any floats
	return bytes                                                // which JSON has in base64
}
