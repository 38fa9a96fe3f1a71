package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"unicode/utf8"
)

// ReadJSON decodes a body into a struct that has all its fields, or returns a Refusal that begins with what is wanted.
func (s *Service) ReadJSON(w http.ResponseWriter, r *http.Request, request any, wanted string) error {
	body, err := s.readBody(w, r)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(request)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		told := Refuse(http.StatusBadRequest, "%s, found a misplaced %.20s", wanted, mistyped.Value)
		if told.Field = mistyped.Field; told.Field != "" {
			told.Reason += " in " + told.Field
		}
		return told
	}
	switch {
	case errors.Is(err, io.EOF):
		return Refuse(http.StatusBadRequest, "%s, found nothing", wanted)
	case err != nil:
		return Refuse(http.StatusBadRequest, "%s: %.100s", wanted, err.Error())
	case len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0:
		return Refuse(http.StatusBadRequest, "%s, and nothing after it", wanted)
	}
	return nil
}

func (s *Service) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	var body []byte
	var err error
	announced := r.ContentLength > int64(s.MaxBody)
	if !announced {
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, int64(s.MaxBody)))
	}
	switch _, tooLong := errors.AsType[*http.MaxBytesError](err); {
	case announced || tooLong:
		return nil, Refuse(http.StatusRequestEntityTooLarge, "the body has more than %d bytes", s.MaxBody)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, Refuse(http.StatusRequestTimeout, "the body did not arrive within %v", s.Timeout)
	case err != nil:
		return nil, Refuse(http.StatusBadRequest, "the body is cut short or damaged")
	case !utf8.Valid(body):
		return nil, Refuse(http.StatusBadRequest, "the body is not UTF-8")
	}
	return bytes.TrimPrefix(body, []byte("\ufeff")), nil
}
