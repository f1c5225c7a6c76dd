//go:build linux

package gitrepo

import "encoding/binary"

// parseShared visits the entries of a shared index that a split index keeps.
func parseShared(data []byte, hashSize int, bitmaps []byte, replacements []entry, visit func(entry)) error {
	var deleted, replaced bitmap
	if len(bitmaps) > 0 && (!deleted.cut(&bitmaps) || !replaced.cut(&bitmaps)) {
		return errDamaged
	}
	missing := false
	_, err := parseIndex(data, hashSize, func(e entry) {
		if replaced.next() {
			if missing = len(replacements) == 0; !missing {
				name := e.name
				e, replacements = replacements[0], replacements[1:]
				e.name = name
			}
		}
		if !deleted.next() {
			visit(e)
		}
	})
	if err == nil && (missing || len(replacements) > 0) {
		return errDamaged
	}
	return err
}

// A bitmap reads an EWAH-compressed bitmap bit by bit. Each marker word gives a
// run of uniform words, and the number of literal words that follow it.
type bitmap struct {
	words         []byte
	fill, word    uint64
	run, literals uint64
	bits          int // left in word
}

// cut takes the bitmap from the front of data.
func (b *bitmap) cut(data *[]byte) bool {
	if len(*data) < 12 {
		return false
	}
	end := 8 + 8*uint64(binary.BigEndian.Uint32((*data)[4:]))
	if end+4 > uint64(len(*data)) {
		return false
	}
	b.words, *data = (*data)[8:end], (*data)[end+4:]
	return true
}

func (b *bitmap) next() bool {
	for b.bits == 0 {
		if b.run > 0 {
			b.run, b.word, b.bits = b.run-1, b.fill, 64
			break
		}
		if len(b.words) == 0 {
			return false
		}
		word := binary.BigEndian.Uint64(b.words)
		b.words = b.words[8:]
		if b.literals > 0 {
			b.literals, b.word, b.bits = b.literals-1, word, 64
		} else {
			b.fill, b.run, b.literals = -(word & 1), word>>1&0xffffffff, word>>33
		}
	}
	set := b.word&1 != 0
	b.word, b.bits = b.word>>1, b.bits-1
	return set
}
