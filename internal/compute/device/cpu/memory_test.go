package cpu

import "testing"

func TestFreedMappingsAreReusedUpToALimit(t *testing.T) {
	opened, err := Device{}.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	s := opened.(*stream)
	const size = maxSpareBytes / 2
	oldest, older, newest, huge := s.Alloc(size), s.Alloc(size), s.Alloc(size), s.Alloc(maxSpareBytes+1)
	address := &older.(*buffer).data[0]
	for _, b := range []any{oldest, older, newest, huge} {
		s.Free(b)
	}
	if len(s.spares.list) != 2 {
		t.Errorf("%d mappings were kept, though two fit", len(s.spares.list))
	}
	again := s.Alloc(size)
	if &again.(*buffer).data[0] != address {
		t.Error("a spare mapping was not reused")
	}
	s.Free(again)
	if err := s.Close(); err != nil || len(s.spares.list) > 0 {
		t.Errorf("Close left %d mappings, and gave %v", len(s.spares.list), err)
	}
}
