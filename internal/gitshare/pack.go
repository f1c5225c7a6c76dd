//go:build linux

package gitshare

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
)

// packHeader is the size of "PACK", the version and the number of objects.
const packHeader = 12

var errDamaged = errors.New("damaged object")

// A packer turns loose objects into a pack, as in gitformat-pack(5), which is
// the one form in which git takes objects from a stranger.
type packer struct {
	file    *os.File
	hash    hash.Hash
	buffer  *bufio.Writer
	deflate *zlib.Writer
	count   uint32
	end     int64
}

func newPacker(file *os.File, h hash.Hash) *packer {
	deflate, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return &packer{file: file, hash: h, buffer: bufio.NewWriter(nil), deflate: deflate, end: packHeader}
}

// add appends a loose object, unless it is damaged or its name is not its hash.
func (p *packer) add(name string, loose io.Reader) error {
	out := io.NewOffsetWriter(p.file, p.end)
	p.buffer.Reset(out)
	err := p.convert(name, loose)
	if _, system := errors.AsType[*fs.PathError](err); system {
		return err
	} else if err != nil {
		return nil // whatever needs the object will be refused
	}
	size, err := out.Seek(0, io.SeekCurrent)
	p.count, p.end = p.count+1, p.end+size
	return err
}

func (p *packer) convert(name string, loose io.Reader) error {
	inflate, err := zlib.NewReader(loose)
	if err != nil {
		return err
	}
	p.hash.Reset()
	content := bufio.NewReader(io.TeeReader(inflate, p.hash))
	header, err := content.ReadSlice(0)
	if err != nil {
		return err
	}
	kind, digits, _ := strings.Cut(string(header[:len(header)-1]), " ")
	code := slices.Index([]string{"commit", "tree", "blob", "tag"}, kind) + 1
	size, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || code == 0 {
		return errDamaged
	}
	entry := []byte{byte(code<<4) | byte(size&0xf)}
	if size > 0xf {
		entry[0] |= 0x80
		entry = binary.AppendUvarint(entry, size>>4)
	}
	if _, err := p.buffer.Write(entry); err != nil {
		return err
	}
	p.deflate.Reset(p.buffer)
	if _, err := io.CopyN(p.deflate, content, int64(size)); err != nil {
		return err
	}
	if _, err := content.ReadByte(); err != io.EOF || hex.EncodeToString(p.hash.Sum(nil)) != name {
		return errors.Join(errDamaged, err)
	}
	return errors.Join(p.deflate.Close(), p.buffer.Flush())
}

// finish completes the pack, and returns a reader of it.
func (p *packer) finish() (io.Reader, error) {
	if _, err := p.file.WriteAt(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), p.count), 0); err != nil {
		return nil, err
	}
	p.hash.Reset()
	if _, err := io.Copy(p.hash, io.NewSectionReader(p.file, 0, p.end)); err != nil {
		return nil, err
	}
	_, err := p.file.WriteAt(p.hash.Sum(nil), p.end)
	return io.NewSectionReader(p.file, 0, p.end+int64(p.hash.Size())), err
}
