// Command linalgd lends a machine's GPUs over HTTP, for dense linear algebra.
package main

import (
	"os"

	"github.com/linalgd/linalgd/internal/server"
)

func main() { os.Exit(server.Main(os.Args[1:])) }
