package weights

import (
	"testing"
	"testing/synctest"
	"time"
)

// The clock is that of synctest, which moves only when all goroutines wait.
func TestAChangeWaitsForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(Store)
		waited := func() time.Duration {
			start := time.Now()
			s.AwaitRoom()
			return time.Since(start)
		}
		held := &s.snapshots
		request := &Snapshot{Store: s, holders: 1}
		held.all, held.storeFloats, held.floats = []*Snapshot{request}, 10, 10+spareFloats
		if d := waited(); d != 0 {
			t.Errorf("with room, it waited %v", d)
		}
		held.floats++
		if d := waited(); d != patience {
			t.Errorf("for a request that never ends, it waited %v", d)
		}
		time.AfterFunc(patience/4, func() {
			held.mu.Lock()
			held.floats--
			held.mu.Unlock()
			request.Release()
		})
		if d := waited(); d != patience/4 {
			t.Errorf("for a request that ended after %v, it waited %v", patience/4, d)
		}
	})
}
