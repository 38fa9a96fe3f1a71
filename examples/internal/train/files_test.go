package train_test

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/shoal-ml/shoal/examples/internal/clitest"
)

// idle fails the test if it gets as far as computing a loss.
func idle(t *testing.T) clitest.Program {
	return program("unigram", func() { t.Error("work has begun") })
}

func TestAnExistingFileIsKept(t *testing.T) {
	t.Chdir(t.TempDir())
	result(t, "-save model")
	result(t, "-save other")
	if err := errors.Join(os.Symlink("model", "soft"), os.Link("model", "hard")); err != nil {
		t.Skip(err)
	}
	const exists = "exists: give -overwrite"
	clitest.Keeps(t, "model", idle(t), map[string]string{
		"-save model":                              "-save model " + exists,
		"-save soft":                               exists,
		"-explain model":                           "-explain model " + exists,
		"-explain hard":                            exists,
		"-resume other -epochs 2 -save model":      exists,
		"-load model -epochs 1 -save model":        exists,
		"-overwrite -train model -save soft":       "would replace the file of -train",
		"-overwrite -resume model -explain hard":   "would replace the file of -resume",
		"-overwrite -save model -explain ./hard":   "name one file",
		"-resume model -save model -explain other": "-explain other " + exists,
	})
}

func TestAFileIsReplacedOnRequest(t *testing.T) {
	t.Chdir(t.TempDir())
	result(t, "-save model -explain page")
	for _, c := range []struct{ path, commandLine string }{
		{"model", "-resume model -epochs 3 -save ./model"},
		{"model", "-overwrite -load model -epochs 2 -save model"},
		{"model", "-overwrite -save model"},
		{"page", "-overwrite -batch 2 -explain page"},
	} {
		before, _ := os.ReadFile(c.path)
		result(t, c.commandLine)
		if after, err := os.ReadFile(c.path); err != nil || bytes.Equal(after, before) {
			t.Errorf("%q has not replaced %s (%v)", c.commandLine, c.path, err)
		}
	}
}

func TestOutputsThatDoNotExistYet(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Symlink("new", "link"), os.Symlink(".", "here"), os.Symlink("nowhere/new", "astray"), os.Symlink("loop", "loop")); err != nil {
		t.Skip(err)
	}
	clitest.Refuses(t, idle(t), map[string]string{
		"-save new -explain new":      "name one file",
		"-save new -explain link":     "name one file",
		"-save here/new -explain new": "name one file",
		"-save astray":                "-save astray: ",
		"-save loop":                  "-save loop: ",
	})
	result(t, "-save link")
	result(t, "-load new")
}

// Two runs that start together both find the name free.
func TestAFileThatAppearsDuringTheRunIsKept(t *testing.T) {
	for _, flag := range []string{"-save", "-explain"} {
		t.Chdir(t.TempDir())
		rival := program("unigram", func() { _ = os.WriteFile("file", []byte("theirs"), 0o600) })
		clitest.Refuses(t, rival, map[string]string{flag + " file": "exists"})
		if text, err := os.ReadFile("file"); string(text) != "theirs" {
			t.Errorf("%s has replaced the file (%v)", flag, err)
		}
	}
}
