package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"lockscope/engine/format"
	"lockscope/engine/servers/internal/transport"
)

var (
	databaseName = regexp.MustCompile(`^[\w.-]+$`)
	urlScheme    = regexp.MustCompile(`(?i)^postgres(ql)?://`)
	// The driver sends an option that it does not know to the server, as a setting. These are meant for the server.
	serverOption = regexp.MustCompile(`^(options|application_name|client_encoding|search_path|timezone)$`)
	// These options of libpq affect neither the server that is reached nor the connection's security.
	ignoredOption = regexp.MustCompile(`^((keepalives\w*|tcp_user_timeout|fallback_application_name|sslcompression)=.*|gssencmode=(disable|prefer)|load_balance_hosts=disable)$`)

	errInvalidAddress = errors.New("the PostgreSQL address cannot be read; write postgres://user:password@host:5432/database, " +
		"with special characters percent-encoded, or host=… user=… dbname=…")
)

// ParseAddress reads what psql accepts: a URL, keyword=value pairs or a database's name. The PG* variables and the
// password file supply what it omits. Its errors quote no value, which could be a password.
func ParseAddress(address string) (*pgx.ConnConfig, error) {
	address = strings.TrimSpace(address)
	scheme := urlScheme.FindString(address)
	if address = strings.ToLower(scheme) + address[len(scheme):]; databaseName.MatchString(address) {
		address = "dbname=" + address
	}
	config, err := pgx.ParseConfig(address)
	if fileErr, is := errors.AsType[*fs.PathError](err); is {
		return nil, fmt.Errorf("the PostgreSQL address: %w", fileErr)
	}
	switch {
	case err != nil && strings.Contains(err.Error(), "sslmode is invalid"):
		return nil, errors.New("the PostgreSQL address has an unknown sslmode; use disable, allow, prefer, require, verify-ca or verify-full")
	// An unescaped @ or / in a password leaves the password's rest in the host or the database, which messages name.
	case err != nil, scheme != "" && (strings.Contains(config.Database, "@") || strings.Contains(config.Host, "@") && config.Host[0] != '/'):
		return nil, errInvalidAddress
	}
	options := config.RuntimeParams
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch value := options[name]; {
		case serverOption.MatchString(name):
			continue
		case name == "hostaddr" && !strings.Contains(value, ",") && config.Host[0] != '/':
			config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{value}, nil }
		case !databaseName.MatchString(name): // it is no keyword, and may be part of a password
			return nil, errInvalidAddress
		case !ignoredOption.MatchString(name + "=" + value):
			return nil, fmt.Errorf("the PostgreSQL address has the option %s, which lockscope does not support; "+
				"use sslmode for TLS, and options='-c name=value' for a server setting", format.Quote(name))
		}
		delete(options, name)
	}
	options["application_name"], options["client_encoding"] = cmp.Or(options["application_name"], "lockscope"), "UTF8"
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, transport.Timeout)
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // statements differ in their literals, so none is worth caching
	return config, nil
}
