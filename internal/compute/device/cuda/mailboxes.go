//go:build cuda

package cuda

import "math"

// mailboxes is the device memory through which the blocks of getf2 and geqr2 exchange messages, in one round for each column.
type mailboxes struct {
	memory buffer
	// nextRound numbers the next column's messages, or is 0 if the memory has yet to be cleared.
	nextRound uint64
}

// maxResidentBlocks is the most blocks of either kernel that the card runs at once: their launch bounds promise two to a multiprocessor.
func (d *Device) maxResidentBlocks() int { return 2 * d.card.multiprocessors }

// mailboxesBytes is room for two of pivot_search.cuh's Mailbox for each block. With four multiprocessors or more, geqr2 needs less.
func (d *Device) mailboxesBytes() int {
	const mailboxBytes = 16*tile + 128
	return 2 * d.maxResidentBlocks() * mailboxBytes
}

// takeRounds gives the first of count round numbers. They have 16 bits. Before they wrap the mailboxes are cleared, so that an old
// message cannot pass for a new one.
func (s *stream) takeRounds(count int) uint64 {
	mail := &s.mailboxes
	if mail.nextRound == 0 || mail.nextRound+uint64(count) > math.MaxUint16 {
		if s.zero(mail.memory.address, s.mailboxesBytes()); s.stopped() {
			return 0
		}
		mail.nextRound = 1
	}
	mail.nextRound += uint64(count)
	return mail.nextRound - uint64(count)
}
