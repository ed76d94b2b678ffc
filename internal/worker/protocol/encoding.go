package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/fxamacker/cbor/v2"
)

// A message is its length in 4 bytes, and then CBOR. The library names each field by its JSON tag. JSON would add about a tenth to a
// small job's time.
const (
	lengthBytes     = 4
	maxMessageBytes = 1 << 30
)

// ErrNotAMessage means that what arrived cannot be decoded, as when the other end is from another release.
var ErrNotAMessage = errors.New("what it sent is not a message of this release")

// These never change, and are safe for concurrent use. Making them cannot fail, since their options are valid.
var (
	encoding, _ = cbor.EncOptions{TextMarshaler: cbor.TextMarshalerTextString}.UserBufferEncMode()
	decoding, _ = cbor.DecOptions{
		TextUnmarshaler: cbor.TextUnmarshalerTextString,
		// An error may quote a user's text, which need not be valid UTF-8.
		UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
	}.DecMode()
)

// Encode gives the bytes of a message.
func Encode(message any) []byte {
	buffer := bytes.NewBuffer(make([]byte, lengthBytes, 1<<10))
	if err := encoding.MarshalToBuffer(message, buffer); err != nil {
		panic(err)
	}
	binary.BigEndian.PutUint32(buffer.Bytes(), uint32(buffer.Len()-lengthBytes))
	return buffer.Bytes()
}

// decode reads one message. If the other end has gone, even in the middle of one, the error is io.EOF.
func decode(r io.Reader, message any) error {
	prefix, err := readBytes(r, lengthBytes)
	if err != nil {
		return err
	}
	length := binary.BigEndian.Uint32(prefix)
	if length > maxMessageBytes {
		return ErrNotAMessage
	}
	body, err := readBytes(r, int(length))
	if err != nil {
		return err
	}
	if err := decoding.Unmarshal(body, message); err != nil {
		return fmt.Errorf("%w: %w", ErrNotAMessage, err)
	}
	return nil
}

func readBytes(r io.Reader, count int) ([]byte, error) {
	data := make([]byte, count)
	_, err := io.ReadFull(r, data)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return data, err
}
