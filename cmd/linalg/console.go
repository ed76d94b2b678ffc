package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/array"
)

// eraseLine moves to the start of the line, and clears it.
const eraseLine = "\r\x1b[K"

// console is standard error. On a terminal its last line shows progress, and gives way to any message.
type console struct {
	file          *os.File
	showsProgress bool

	mu          sync.Mutex
	hasProgress bool
}

func newConsole(file *os.File) *console {
	return &console{file: file, showsProgress: isTerminal(file) && os.Getenv("TERM") != "dumb"}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// printable escapes what a terminal would act on. Names and messages may hold any text of any tenant's.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

func (c *console) println(lines ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	for _, line := range lines {
		fmt.Fprintln(c.file, printable(line))
	}
}

func (c *console) clearProgress() { c.println() }

func (c *console) erase() {
	if c.hasProgress {
		fmt.Fprint(c.file, eraseLine)
		c.hasProgress = false
	}
}

func (c *console) progress(p client.Progress) {
	line := []rune(printable(progressText(p)))
	// A line that wraps cannot be erased.
	if width, _, err := term.GetSize(int(c.file.Fd())); err == nil && width > 0 {
		line = line[:min(len(line), width-1)]
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprint(c.file, eraseLine+string(line))
	c.hasProgress = true
}

func progressText(p client.Progress) string {
	transfer := func(verb string, done, total int64) string {
		return fmt.Sprintf("%s %s of %s", bar(verb, float64(done)/float64(total)), array.FormatBytes(done), array.FormatBytes(total))
	}
	switch {
	case p.Retrying != nil:
		return "waiting: " + p.Retrying.Error()
	case p.Sent < p.ToSend:
		return transfer("sending", p.Sent, p.ToSend)
	case p.Job != nil && p.Job.Progress != nil:
		return fmt.Sprintf("%s on %s, %v", bar(p.Job.Progress.Op, p.Job.Progress.Fraction), p.Job.Device, age(p.Job.Progress.StartedAt))
	case p.Job != nil && p.Job.State == api.Queued:
		return fmt.Sprintf("queued for %v", age(p.Job.CreatedAt))
	case p.Received > 0 && p.ToReceive > 0:
		return transfer("receiving", min(p.Received, p.ToReceive), p.ToReceive)
	case p.Received > 0:
		return "receiving " + array.FormatBytes(p.Received)
	}
	return "waiting for the server"
}

func bar(label string, fraction float64) string {
	const width = 24
	fraction = min(max(fraction, 0), 1)
	return fmt.Sprintf("%s [%-*s] %3.0f%%", label, width, strings.Repeat("=", int(fraction*width)), 100*fraction)
}

func age(since time.Time) time.Duration { return max(0, time.Since(since)).Round(time.Second) }
