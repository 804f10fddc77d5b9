package redis

import (
	"context"

	"github.com/redis/go-redis/v9"

	"lockscope/engine/statement"
)

// scripts holds each script with its digest.
var scripts = func() map[*statement.Script]*redis.Script {
	all := map[*statement.Script]*redis.Script{}
	for _, script := range statement.ListScripts() {
		all[script] = redis.NewScript(script.Source)
	}
	return all
}()

func execCommand(ctx context.Context, client *redis.Client, command statement.Command) *redis.Cmd {
	arguments := make([]any, len(command.Arguments))
	for i, argument := range command.Arguments {
		arguments[i] = argument
	}
	if command.Script == nil {
		return client.Do(ctx, arguments...)
	}
	return scripts[command.Script].Run(ctx, client, command.Keys, arguments...)
}
