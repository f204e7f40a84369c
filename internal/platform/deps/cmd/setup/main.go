// Command setup does the Makefile's set-up steps that have no thothcheck command.
//
//	setup images        builds the stand-in images
//	setup compose-env   prints the image names that docker-compose.yml reads
//	setup find TOOL     prints the path of a tool
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/thothcheck/thothcheck/internal/platform/deps"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "setup:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	note := func(text string) { fmt.Fprintln(os.Stderr, text) }
	switch {
	case len(args) == 1 && args[0] == "images":
		return deps.StandIns(ctx, note)
	case len(args) == 1 && args[0] == "compose-env":
		postgres, err := deps.PostgresImage(ctx, note)
		if err != nil {
			return err
		}
		base, err := deps.ReferenceImages(ctx)
		if err == nil {
			fmt.Printf("NODE_IMAGE=%s\nPOSTGRES_IMAGE=%s\n", base, postgres.ID)
		}
		return err
	case len(args) == 2 && args[0] == "find":
		path, err := tools.Find(args[1])
		if err == nil {
			fmt.Println(path)
		}
		return err
	}
	return errors.New("usage: setup images | compose-env | find TOOL")
}
