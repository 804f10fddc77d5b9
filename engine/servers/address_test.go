package servers_test

import (
	"strconv"
	"strings"
	"testing"

	"lockscope/engine/backend"
	"lockscope/engine/servers"
	"lockscope/engine/servers/mysql"
	"lockscope/engine/servers/servertest"
)

func TestOptionsOfOtherClientsAreRefusedByName(t *testing.T) {
	for _, prefix := range []string{"root@unix(/none)/db?", "mysql://root@localhost/db?socket=/none&"} {
		for _, name := range []string{"useSSL", "serverTimezone", "password", "user", "sslmode", "ssl_mode", "connect_timeout", "strict"} {
			requireError(t, servers.Address{MySQL: prefix + name + "=sesame"}.Validate(), strconv.Quote(name))
		}
		for options, expected := range map[string]string{
			"ssl-mode=sesame": "unknown ssl-mode", "ssl-mode=REQUIRED&tls=false": "both", "ssl-ca=/none/ca.pem": "ssl-ca: open /none/ca.pem", "a=b&sesame": "cannot be",
		} {
			requireError(t, servers.Address{MySQL: prefix + options}.Validate(), expected)
		}
		if err := (servers.Address{MySQL: prefix + "parseTime=true&loc=Etc/UTC&sql_mode=%27%27"}).Validate(); err != nil {
			t.Error(err)
		}
	}
	requireError(t, servers.Address{Redis: "unix:///none?password=sesame"}.Validate(), "option: password")
}

func TestPasswordsMayContainDelimiters(t *testing.T) {
	for _, dsn := range []string{"app:a@b/c?d=(e)@unix(/none)/db?timeout=1s", "mysql://app:a%40b%2Fc%3Fd=(e)@localhost/db?socket=/none"} {
		if config, err := mysql.ParseAddress(dsn); err != nil || config.User != "app" || config.Passwd != "a@b/c?d=(e)" || config.Addr != "/none" || config.DBName != "db" {
			t.Errorf("%s: got %+v, %v", dsn, config, err)
		}
	}
}

func TestNoErrorShowsAPassword(t *testing.T) {
	t.Parallel()
	valid, missingPath := servertest.GetSharedAddress(t, servertest.Either), t.TempDir()+"/none"
	for expected, address := range map[string]servers.Address{
		"Access denied":          {MySQL: strings.Replace(valid.MySQL, "root", "root:sesame", 1)},
		"cannot reach MySQL":     {MySQL: "root:sesame@unix(" + missingPath + ")/db"},
		"names no database":      {MySQL: "root:sesame@unix(" + missingPath + ")/"},
		"MySQL address cannot":   {MySQL: "root:sesame/db"},
		"write user:password":    {MySQL: "mysql://root:sesame%zz@/db"},
		"Redis address cannot":   {MySQL: valid.MySQL, Redis: "redis://:sesame%zz@"},
		"percent-encoded":        {MySQL: valid.MySQL, Redis: "redis://:1#sesame@"},
		"cannot reach Redis":     {MySQL: valid.MySQL, Redis: "unix://:sesame@" + missingPath},
		"Redis: WRONGPASS inval": {MySQL: valid.MySQL, Redis: strings.Replace(valid.Redis, "//", "//nobody:sesame@", 1)},
	} {
		target, err := servers.Connect(t.Context(), address)
		if err == nil {
			err = target.CheckResources(backend.ResourceRequirements{Redis: true})
			newInspector(t, valid).requireNoError(target.Close())
		}
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
