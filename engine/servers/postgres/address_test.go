package postgres

import (
	"fmt"
	"strings"
	"testing"
)

func TestAddressesOfPsqlAreAccepted(t *testing.T) {
	for name, value := range map[string]string{"PGHOST": "/environment", "PGPORT": "6000", "PGUSER": "me", "PGPASSWORD": "secret", "PGDATABASE": "mine", "PGSSLMODE": ""} {
		t.Setenv(name, value)
	}
	for address, expected := range map[string]string{
		" postgres://app:a%40b%2Fc@localhost:5433/shop?sslmode=require\r\n":  "app a@b/c localhost 5433 shop true",
		"PostgreSQL://app@localhost/shop?sslmode=disable&keepalives_idle=30": "app secret localhost 6000 shop false",
		"postgres:///shop?host=/a@b&user=me@example":                         "me@example secret /a@b 6000 shop false",
		"host=/socket dbname = shop password='a b' gssencmode=disable":       "me a b /socket 6000 shop false",
		"shop":        "me secret /environment 6000 shop false",
		"postgres://": "me secret /environment 6000 mine false",
	} {
		c, err := ParseAddress(address)
		if err != nil {
			t.Errorf("%q: %v", address, err)
		} else if actual := fmt.Sprint(c.User, " ", c.Password, " ", c.Host, " ", c.Port, " ", c.Database, " ", c.TLSConfig != nil); actual != expected {
			t.Errorf("%q: got %s, expected %s", address, actual, expected)
		}
	}
}

func TestInvalidAddressesAreRefusedWithoutTheirPassword(t *testing.T) {
	for address, expected := range map[string]string{
		"postgres://app:open@sesame@localhost/shop":                                 "cannot be read",
		"postgres://app:12/sesame@localhost/shop":                                   "cannot be read",
		"postgres://app:open#sesame%zz@localhost/shop":                              "cannot be read",
		"host=localhost password=open sesame":                                       "cannot be read",
		"app:sesame@tcp(localhost:3306)/shop":                                       "cannot be read",
		"mysql://app:sesame@localhost/shop?ssl-mode=REQUIRED":                       "cannot be read",
		"postgres://app:sesame@localhost/shop?sslmode=always":                       "unknown sslmode",
		"postgres://app:sesame@localhost/shop?schema=public":                        `"schema"`,
		"postgres://app:sesame@localhost/shop?gssencmode=require":                   `"gssencmode"`,
		"host=localhost password=sesame sslmode=verify-ca sslrootcert=/none/ca.pem": "/none/ca.pem",
	} {
		if _, err := ParseAddress(address); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v, expected %q", address, err, expected)
		}
	}
}
