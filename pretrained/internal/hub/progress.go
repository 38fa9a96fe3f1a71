package hub

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress tells the user what takes time: with a bar on a terminal, and else in lines. It
// ignores errors, since failing to write is no reason to stop a download.
type progress struct {
	mu       sync.Mutex
	w        io.Writer // or nil
	model    string
	hideBars bool
}

func (p *progress) note(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.w != nil {
		fmt.Fprintf(p.w, "%s: %s\n", p.model, fmt.Sprintf(format, args...))
	}
}

// meter follows one download.
type meter struct {
	set func(bytes int64)
	end func()
}

func (p *progress) begin(name string, have, size int64) meter {
	m := meter{set: func(int64) {}, end: func() {}}
	if p.hideBars {
		return m
	}
	if f, ok := p.w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && size > 0 {
		bar := progressbar.NewOptions64(size,
			progressbar.OptionSetWriter(f),
			progressbar.OptionSetDescription(name),
			progressbar.OptionSetWidth(25),
			progressbar.OptionShowBytes(true),
			progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond))
		m.set = func(bytes int64) { _ = bar.Set64(bytes) }
		m.end = func() { fmt.Fprintln(f) }
		return m
	}
	const interval = 5 * time.Second
	var last time.Time
	m.set = func(bytes int64) {
		if time.Since(last) >= interval {
			last = time.Now()
			p.note("fetching %s, at %s of %s", name, amount(bytes), amount(size))
		}
	}
	m.set(have)
	return m
}

func amount(bytes int64) string {
	switch {
	case bytes < 0:
		return "an unknown size"
	case bytes < 1e6:
		return fmt.Sprintf("%.1f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}
