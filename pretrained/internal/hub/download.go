package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"
)

// fetch puts a file into the snapshot. A blob gets its name only when it has been checked.
func (s *snapshot) fetch(name string, m metadata) error {
	unlock, err := s.cache.lock(s.ctx, m.etag, func() { s.progress.note("waiting for another download of %s", name) })
	if err != nil {
		return err
	}
	defer unlock() //nolint:errcheck // the lock ends with the process at the latest
	if exists(s.cache.file(s.commit, name)) {
		return nil
	}
	s.cache.tag()
	if info, err := os.Stat(s.cache.blob(m.etag)); err != nil || m.size >= 0 && info.Size() != m.size {
		if err := s.download(name, m); errors.Is(err, fs.ErrNotExist) {
			return errors.New("the download failed: " + err.Error()) // the model does have the file
		} else if err != nil {
			return err
		}
	}
	return s.cache.link(m.etag, s.commit, name)
}

func (s *snapshot) download(name string, m metadata) error {
	if m.size < 0 && !isDigest(m.etag) {
		return errors.New("the Hub gives neither a size nor a checksum, so a download could not be checked")
	}
	blob := s.cache.blob(m.etag)
	if err := makeParent(blob); err != nil {
		return err
	}
	f, err := os.OpenFile(blob+incomplete, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer f.Close()
	t := &transfer{remote: s.remote, address: s.remote.address(s.commit, name), metadata: m, file: f}
	if t.have, err = f.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	t.meter = s.progress.begin(name, t.have, m.size)
	defer t.meter.end()
	isResumed := t.have > 0
	err = t.complete(s.ctx)
	if errors.Is(err, errCorrupt) && isResumed { // the fault may lie in what an earlier run left
		err = t.complete(s.ctx)
	}
	if err != nil {
		return err
	}
	if err := cmp.Or(f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), blob)
}

// transfer appends to an incomplete blob.
type transfer struct {
	remote  *remote
	address string
	metadata
	file  *os.File
	have  int64 // bytes in the file
	meter meter
}

// complete gets the rest of the file, and checks all of it. It keeps a part, but nothing corrupt.
func (t *transfer) complete(ctx context.Context) error {
	var furthest int64
	err := retry(ctx, attempts, func() (bool, error) {
		furthest = max(furthest, t.have)
		err := t.receive(ctx)
		return t.have > furthest, err
	})
	if err == nil {
		err = verify(t.file, t.have, t.metadata)
	}
	if errors.Is(err, errCorrupt) {
		return cmp.Or(t.restart(), err)
	}
	return err
}

func (t *transfer) restart() error {
	t.have = 0
	return t.file.Truncate(0)
}

// receive makes one request for what is missing.
func (t *transfer) receive(ctx context.Context) error {
	if t.size >= 0 && t.have >= t.size {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := t.remote.stallTimeout
	watchdog := time.AfterFunc(patience, func() { cancel(stalled(patience)) })
	defer watchdog.Stop()
	response, err := t.remote.send(ctx, http.MethodGet, t.address, t.have, func(*http.Request) bool { return true })
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := t.align(response); err != nil {
		return err
	}
	buffer := make([]byte, 256<<10)
	for {
		watchdog.Reset(patience)
		n, readErr := response.Body.Read(buffer)
		watchdog.Stop()
		if t.size >= 0 && t.have+int64(n) > t.size {
			return fmt.Errorf("%w: it has more than the %d bytes that the Hub announced", errCorrupt, t.size)
		}
		if _, err := t.file.WriteAt(buffer[:n], t.have); err != nil {
			return err
		}
		t.have += int64(n)
		t.meter.set(t.have)
		if readErr == io.EOF && t.have >= t.size {
			return nil
		}
		if readErr != nil {
			return transient{fmt.Errorf("the download broke off after %d bytes, and will go on from there: %w", t.have, cmp.Or(context.Cause(ctx), readErr))}
		}
	}
}

// align makes the file end where the body of a response begins.
func (t *transfer) align(response *http.Response) error {
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return t.restart()
	case status != http.StatusPartialContent && status != http.StatusRequestedRangeNotSatisfiable:
		return refusal(response)
	case status == http.StatusPartialContent && strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.have)):
		return nil
	}
	return cmp.Or[error](t.restart(), transient{errors.New("the Hub does not send the bytes that it is asked for")})
}
