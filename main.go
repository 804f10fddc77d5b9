// Lockscope is a terminal explorer of lock contention.
package main

import (
	"os"

	"lockscope/ui/cli"
)

func main() { os.Exit(cli.Main()) }
