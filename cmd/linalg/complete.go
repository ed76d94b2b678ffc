package main

// This file completes what only the server knows. If that is slow or absent, there is simply less to offer.

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/array"
)

// offer adds a word, with its description, if it starts with what has been typed.
type offer func(word, description string)

func (a *app) complete(command *cobra.Command, typed string, ask func(context.Context, *client.Client, offer)) (words []cobra.Completion) {
	c, err := a.connect(0)
	if err != nil {
		return nil
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(command.Context(), time.Second)
	defer cancel()
	ask(ctx, c, func(word, description string) {
		if word != "" && word == printable(word) && strings.HasPrefix(word, typed) {
			words = append(words, cobra.CompletionWithDesc(word, printable(description)))
		}
	})
	return words
}

// storedWords gives each matrix's name, or its id if it has none or an id is being typed. Each has prefix in front.
func (a *app) storedWords(command *cobra.Command, prefix, typed string, withIDs bool) []cobra.Completion {
	return a.complete(command, prefix+typed, func(ctx context.Context, c *client.Client, add offer) {
		for m, err := range c.Matrices(ctx) {
			if err != nil {
				return
			}
			description := array.NewSpec(m.DType, m.Shape...).String()
			if m.Name != "" {
				add(prefix+m.Name, description)
			}
			if withIDs && m.Name == "" || strings.HasPrefix(typed, "m_") {
				add(prefix+m.ID, description)
			}
		}
	})
}

func (a *app) completeStored(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.storedWords(command, "", typed, true), cobra.ShellCompDirectiveNoFileComp
}

// completeOperand offers stored names and files, after any NAME= or @.
func (a *app) completeOperand(command *cobra.Command, _ []string, word string) ([]cobra.Completion, cobra.ShellCompDirective) {
	_, typed, _ := splitNamed(word)
	if typed = strings.TrimPrefix(typed, "@"); strings.Contains(typed, "/") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	prefix := strings.TrimSuffix(word, typed)
	words := a.storedWords(command, prefix, typed, false)
	if len(words) == 0 || strings.HasSuffix(prefix, "@") {
		return words, cobra.ShellCompDirectiveDefault
	}
	// A shell offers files by itself only when it is given nothing else.
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, typed) && !strings.HasPrefix(name, ".") && name == printable(name) {
			words = append(words, prefix+name)
		}
	}
	return words, cobra.ShellCompDirectiveDefault
}

func (a *app) completeJob(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.complete(command, typed, func(ctx context.Context, c *client.Client, add offer) {
		for job := range c.Jobs(ctx, api.Queued, api.Running) {
			add(job.ID, job.State+" "+opsOf(job))
		}
	}), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeTenant(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.complete(command, typed, func(ctx context.Context, c *client.Client, add offer) {
		status, _ := c.Tenant("").Status(ctx)
		for _, tenant := range status.Tenants {
			add(tenant.Name, array.FormatBytes(tenant.Bytes))
		}
	}), cobra.ShellCompDirectiveNoFileComp
}
