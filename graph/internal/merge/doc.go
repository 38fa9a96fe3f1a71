// Package merge computes the tapes of inference in bounded memory: those of a server's requests,
// and that of a graph which has grown large.
//
// Such a tape is never planned. A read lists the nodes that it needs, and a merger copies a piece
// of that list, with those of other requests, to a tape of its own. There memory is reused after
// a value's last reader, and only what may be read again is copied out.
package merge
