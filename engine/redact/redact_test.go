package redact_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lockscope/engine/redact"
	"lockscope/tests/proptest"
)

func TestPasswordsAreReplaced(t *testing.T) {
	for text, expected := range map[string]string{
		`unknown backend "app:hunter2@tcp(db:3306)/lab"; use sim`: `unknown backend "app:***@tcp(db:3306)/lab"; use sim`,
		"open app:hunter2@/lab: no such file":                     "open app:***@/lab: no such file",
		"app:hunter2@db":                                          "app:***@db",
		"app:hunter2@10.0.0.1":                                    "app:***@10.0.0.1",
		"postgresql://app:hunter2@db:5432/lab":                    "postgresql://app:***@db:5432/lab",
		"redis://:hunter2@db":                                     "redis://:***@db",
		`"app@tcp(db)/lab?password=hunter2"`:                      `"app@tcp(db)/lab?password=***"`,
		"host=db password=hunter2 dbname=lab":                     "host=db password=*** dbname=lab",
		`host=db password = 'hunter \' 2' dbname=lab`:             "host=db password = *** dbname=lab",
		"PGPASSWORD=hunter2 sslpassword=hunter2":                  "PGPASSWORD=*** sslpassword=***",
	} {
		if actual := redact.Passwords(text); actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}

func TestOtherTextIsUnchanged(t *testing.T) {
	for _, text := range []string{
		"--fault stall:500ms@20s --fault stall:1.5s@2.5s",
		"MySQL at 127.0.0.1:3306: Access denied for user 'app'@'localhost' (using password: YES)",
		"pessimistic:pool=5,redis-spin:retries=3",
		"redis://db:6379/0",
	} {
		if actual := redact.Passwords(text); actual != text {
			t.Errorf("%s became %s", text, actual)
		}
	}
}

func TestNoPartOfAPasswordRemains(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		password := rapid.StringMatching(`Z[Z@:/?#&=()"; ]{0,12}Z`).Draw(t, "password")
		format := rapid.SampledFrom([]string{"app:%s@tcp(db)/lab", "app:%s@/lab", "postgres://app:%s@db/lab", "host=db password='%s'"}).Draw(t, "format")
		address := fmt.Sprintf(format, password)
		if actual := redact.Passwords(fmt.Sprintf("open %s: failed\nunknown name %[1]q", address)); strings.Contains(actual, "Z") {
			t.Errorf("got %s", actual)
		}
	})
}
