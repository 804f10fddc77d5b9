package servers_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"lockscope/engine/config"
	"lockscope/engine/servers"
	"lockscope/engine/servers/servertest"
)

// listenOnLoopback forwards a TCP port to a Unix socket, and returns the port's address.
func listenOnLoopback(t *testing.T, socket string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	forward := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("unix", socket); err == nil {
				go forward(client, server)
				go forward(server, client)
			}
		}
	}()
	return listener.Addr().String()
}

func writeUnrelatedAuthority(t *testing.T) string {
	public, private, keyErr := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := errors.Join(keyErr, err, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSSLModeIsHonoured(t *testing.T) {
	t.Parallel()
	root := servertest.GetSharedAddress(t, servertest.MySQL) // MySQL generates an authority and certificates in its data directory
	createAccount(t, root, "encrypted", "REQUIRE SSL", "ALL")
	createAccount(t, root, "certified", "REQUIRE X509", "ALL")
	admin := newInspector(t, root)
	host, directory := listenOnLoopback(t, admin.queryColumn("SELECT @@socket")[0]), admin.queryColumn("SELECT @@datadir")[0]
	for _, test := range []struct{ user, options, expectedError string }{
		{"encrypted", "", ""},
		{"encrypted", "ssl-mode=REQUIRED", ""},
		{"encrypted", "ssl-mode=verify_ca&ssl-ca=" + directory + "ca.pem", ""},
		{"encrypted", "ssl-mode=DISABLED", "MySQL at"},
		{"encrypted", "ssl-ca=" + writeUnrelatedAuthority(t), "unknown authority"},
		{"encrypted", "ssl-mode=VERIFY_IDENTITY&ssl-ca=" + directory + "ca.pem", "cannot validate certificate for 127.0.0.1"},
		{"certified", "", "Access denied"},
		{"certified", fmt.Sprintf("ssl-cert=%sclient-cert.pem&ssl-key=%[1]sclient-key.pem", directory), ""},
	} {
		address := servers.Address{MySQL: fmt.Sprintf("mysql://%s:sesame@%s/lockscope?%s", test.user, host, test.options)}
		if err := runRequests(t, address, "atomic", func(p *config.Params) { p.Work = 0 }); test.expectedError != "" {
			requireError(t, err, test.expectedError)
		} else if err != nil {
			t.Errorf("%s: %v", test.options, err)
		}
	}
}

func TestOnlyPreferredTLSFallsBackToPlaintext(t *testing.T) {
	t.Parallel()
	admin := newInspector(t, servertest.GetSharedAddress(t, servertest.MariaDB))
	if admin.queryColumn("SELECT @@have_ssl")[0] == "YES" {
		t.Skip("this MariaDB enables TLS by default")
	}
	dsn := "root@tcp(" + listenOnLoopback(t, admin.queryColumn("SELECT @@socket")[0]) + ")/lockscope"
	admin.requireNoError(runRequests(t, servers.Address{MySQL: dsn}, "atomic", nil))
	requireError(t, runRequests(t, servers.Address{MySQL: dsn + "?ssl-mode=REQUIRED"}, "atomic", nil), "does not support TLS")
}
