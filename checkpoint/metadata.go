package checkpoint

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/shoal-ml/shoal/internal/args"
)

// Metadata replaces what a pointer points to by a value that was saved with the
// option [Metadata]. If the file has no such key, or the value does not fit, the
// error is an [ErrMismatch] and nothing has changed.
func (f *File) Metadata(key string, pointer any) error {
	set, err := f.decode(key, pointer)
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	set()
	return nil
}

// decode returns a function that stores the value of a key, and cannot fail.
func (f *File) decode(key string, pointer any) (set func(), err error) {
	to := reflect.ValueOf(pointer)
	if to.Kind() != reflect.Pointer || to.IsNil() {
		return nil, args.Errorf("loading the metadata %q needs a pointer, and not a %T", key, pointer)
	}
	text, ok := f.metadata[key]
	if !ok {
		return nil, errorf(ErrMismatch, "it has no metadata %q", key)
	}
	if s, ok := pointer.(*string); ok {
		return func() { *s = text }, nil
	}
	fresh := reflect.New(to.Type().Elem())
	if err := cmp.Or(json.Unmarshal([]byte(text), fresh.Interface()), checkIntegers(text, to.Type().Elem())); err != nil {
		return nil, fmt.Errorf("%w: the metadata %q: %w", ErrMismatch, key, err)
	}
	return func() { to.Elem().Set(fresh.Elem()) }, nil
}

// encodeMetadata returns the user's values as a file holds them.
func encodeMetadata(values map[string]any) (map[string]string, error) {
	texts := map[string]string{}
	for key, value := range values {
		if err := checkName("the metadata", key); err != nil {
			return nil, err
		}
		text, intact, err := encodeValue(value)
		if err != nil {
			return nil, args.Errorf("the metadata %q: %v", key, err)
		} else if !intact {
			return nil, args.Errorf("the metadata %q has text that is not UTF-8; store it as a []byte", key)
		}
		texts[key] = text
	}
	return texts, nil
}

func encodeValue(value any) (text string, intact bool, err error) {
	if s, ok := value.(*string); ok && s != nil {
		value = *s
	}
	if s, ok := value.(string); ok {
		return s, utf8.ValidString(s), nil
	}
	data, err := json.Marshal(value)
	if err == nil {
		err = checkLossless(reflect.ValueOf(value))
	}
	// Package json silently writes this escape for a byte that is not UTF-8, and for nothing else.
	replaced := strings.Contains(strings.ReplaceAll(string(data), `\\`, ""), `\ufffd`)
	return string(data), !replaced && utf8.Valid(data), err
}

// checkName returns an error unless a header can hold a user's name.
func checkName(what, name string) error {
	switch {
	case !utf8.ValidString(name):
		return args.Errorf("the name of %s %q is not UTF-8", what, name)
	case strings.HasPrefix(name, reserved) || name == metadataKey:
		return args.Errorf("the name of %s %q is reserved", what, name)
	}
	return nil
}
