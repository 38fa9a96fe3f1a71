package main

import (
	"cmp"
	"iter"
	"math"
	"os"
	"time"

	"github.com/shoal-ml/shoal/internal/lines"
)

// A batch ends at either size. From a pipe or a terminal it also ends at a pause,
// since the writer may be waiting for its results.
const (
	batchLines = 1024
	batchBytes = 1 << 20
	pause      = 50 * time.Millisecond
)

// readBatches yields all the lines of a file, blank ones too, and then any error.
func readBatches(name string, file *os.File) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		texts, done := make(chan string), make(chan struct{})
		defer close(done)
		var err error
		go func() {
			defer close(texts)
			err = scan(name, file, texts, done)
		}()
		info, statErr := file.Stat()
		mayPause := statErr != nil || !info.Mode().IsRegular()
		for first := range texts {
			if !yield(gather(first, texts, mayPause), nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func scan(name string, file *os.File, texts chan<- string, done <-chan struct{}) error {
	s := lines.New(name, file, lines.Format{MaxBytes: math.MaxInt64})
	for s.Next() {
		select {
		case texts <- s.Line:
		case <-done:
			return nil
		}
	}
	if s.Number == 0 {
		return cmp.Or(s.Err, s.ErrorAt(1, "there is no text"))
	}
	return s.Err
}

func gather(first string, texts <-chan string, mayPause bool) []string {
	batch := []string{first}
	for size := len(first); len(batch) < batchLines && size < batchBytes; {
		var paused <-chan time.Time
		if mayPause {
			paused = time.After(pause)
		}
		select {
		case text, ok := <-texts:
			if !ok {
				return batch
			}
			batch, size = append(batch, text), size+len(text)
		case <-paused:
			return batch
		}
	}
	return batch
}
