package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"unicode/utf8"
)

// maxWordBytes bounds the steps that a model of characters takes for one word.
const maxWordBytes = 1024

const wantedBody = `want {"words": ["one", "sentence"]}`

// readWords returns the sentence of a request, or a refusal.
func (s *service) readWords(w http.ResponseWriter, r *http.Request) ([]string, error) {
	body, err := s.readBody(w, r)
	if err != nil {
		return nil, err
	}
	var request struct {
		Words []string `json:"words"`
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&request)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, refuse(http.StatusBadRequest, "%s, found a misplaced %.20s", wantedBody, mistyped.Value)
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, refuse(http.StatusBadRequest, "%s, found nothing", wantedBody)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "%s: %.100s", wantedBody, err.Error())
	case len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0:
		return nil, refuse(http.StatusBadRequest, "%s, and nothing after it", wantedBody)
	}
	return request.Words, s.checkWords(request.Words)
}

func (s *service) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	var body []byte
	var err error
	announced := r.ContentLength > int64(s.maxBody)
	if !announced {
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, int64(s.maxBody)))
	}
	switch _, tooLong := errors.AsType[*http.MaxBytesError](err); {
	case announced || tooLong:
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body has more than %d bytes", s.maxBody)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "the body did not arrive within %v", s.timeout)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "the body is cut short or damaged")
	case !utf8.Valid(body):
		return nil, refuse(http.StatusBadRequest, "the body is not UTF-8")
	}
	return bytes.TrimPrefix(body, []byte("\ufeff")), nil
}

func (s *service) checkWords(words []string) error {
	switch {
	case len(words) == 0:
		return refuse(http.StatusBadRequest, "%s, found no words", wantedBody)
	case len(words) > s.maxWords:
		return refuse(http.StatusRequestEntityTooLarge, "the sentence has %d words, and the limit is %d", len(words), s.maxWords)
	}
	chars := 0 // a model that spells takes a step for each
	for i, word := range words {
		switch chars += utf8.RuneCountInString(word); {
		case word == "":
			return refuse(http.StatusBadRequest, "word %d is empty", i+1)
		case len(word) > maxWordBytes:
			return refuse(http.StatusRequestEntityTooLarge, "word %d has %d bytes, and the limit is %d", i+1, len(word), maxWordBytes)
		}
	}
	if chars > s.maxChars {
		return refuse(http.StatusRequestEntityTooLarge, "the words have %d characters, and the limit is %d", chars, s.maxChars)
	}
	return nil
}
