package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/shoal-ml/shoal/graph"
)

func TestTooManyCharactersNeverReachTheModel(t *testing.T) {
	s := start(t, newDevice(t), "", echo(nil), io.Discard)
	of := func(words int, word string) string {
		return ask(t.Context(), s, "POST /tag", `{"words": ["`+strings.Repeat(word+`","`, words-1)+word+`"]}`)
	}
	contains(t, of(63, strings.Repeat("a", 1020)), "413 ", "64260 characters, and the limit is 8192")
	if begun := s.Batcher.Stats().Requests; begun > 0 {
		t.Errorf("%d requests have begun", begun)
	}
	contains(t, of(512, strings.Repeat("я", 16)), "200 ")
}

// exchange sends some text, closes the sending side, and returns the reply.
func exchange(t *testing.T, s *service, text string) string {
	address, shutDown, ended := listen(t, s)
	conn, err := net.Dial("tcp", address)
	must(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "POST /tag HTTP/1.1\r\nHost: localhost\r\n", text)
	must(t, conn.(*net.TCPConn).CloseWrite())
	reply, err := io.ReadAll(conn)
	must(t, err)
	shutDown()
	must(t, <-ended)
	return string(reply)
}

func TestALongBodyIsRefusedUnread(t *testing.T) {
	s := start(t, newDevice(t), "", echo(nil), io.Discard)
	contains(t, exchange(t, s, "Content-Length: 1000000\r\n\r\n"), "HTTP/1.1 413 ")
	long := strings.Repeat(" ", 65537)
	contains(t, exchange(t, s, fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(long), long)), "HTTP/1.1 413 ")
}

func TestAClientThatClosesItsSendingSideIsAnswered(t *testing.T) {
	s := start(t, newDevice(t), "", echo(nil), io.Discard)
	s.HalfClose = time.Hour
	closed, cancel := context.WithCancel(t.Context()) // as net/http reports it
	cancel()
	contains(t, ask(closed, s, "POST /tag", sentence), `200 {"tags":["a"]}`)
	request := fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(sentence), sentence)
	contains(t, exchange(t, s, request), "HTTP/1.1 200 ")

	late := start(t, newDevice(t), "", func(g *graph.Graph, _ []string) ([]string, error) {
		for g.Forward() == nil {
			g.OneHot(1, 0)
		}
		return nil, g.Err()
	}, io.Discard)
	late.HalfClose = 0
	contains(t, exchange(t, late, request), "HTTP/1.1 408 ")
}
