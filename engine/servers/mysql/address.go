package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"lockscope/engine/format"
	"lockscope/engine/servers/internal/transport"
)

var (
	// dsnPattern separates the options, whose values may be paths, which the driver would parse as the database.
	dsnPattern = regexp.MustCompile(`^((?:.*@)?\w*(?:\(.*?\))?/[^?/]*)(?:\?(.*))?$`)
	// The driver sends an option that it does not know as SET name = value. Only a session variable may be sent so.
	sessionVariable = regexp.MustCompile(`(?i)^(autocommit|[a-z]+(_[a-z0-9]+)+)$`)
	clientOption    = regexp.MustCompile(`(?i)ssl|tls|pass|pwd|secret|token|socket|^(use|user|connect|connection|pool|auth|read|write)_(timeout|limit|size|name|plugin|unicode|pure)`)

	errInvalidAddress = errors.New("the MySQL address cannot be read; write user:password@tcp(host:3306)/database")
	errNoDatabase     = errors.New("the MySQL address names no database; write user:password@tcp(host:3306)/database")
	errCertificate    = errors.New("the server's certificate does not satisfy ssl-mode and ssl-ca")
)

// ParseAddress reads a DSN of the driver or a mysql:// URL. Its errors quote no value, which could be a password.
func ParseAddress(dsn string) (*mysql.Config, error) {
	dsn = strings.TrimSpace(dsn)
	var user *url.Userinfo
	if strings.HasPrefix(strings.ToLower(dsn), "mysql://") {
		parsed, valid := transport.ParseURL(dsn)
		if !valid {
			return nil, errInvalidAddress
		}
		user, dsn = parsed.User, "tcp("+parsed.Host+")/"+strings.TrimPrefix(parsed.RequestURI(), "/")
	}
	parts := dsnPattern.FindStringSubmatch(dsn)
	if parts == nil {
		return nil, errInvalidAddress
	}
	options, driverOptions, err := splitOptions(parts[2])
	if err != nil {
		return nil, err
	}
	config, err := mysql.ParseDSN(parts[1] + "?" + driverOptions)
	switch {
	case err != nil || !strings.HasPrefix(config.Net, "tcp") && config.Net != "unix":
		return nil, errInvalidAddress
	case config.DBName == "":
		return nil, errNoDatabase
	}
	for _, name := range slices.Sorted(maps.Keys(config.Params)) {
		if !sessionVariable.MatchString(name) || clientOption.MatchString(name) {
			return nil, newOptionError(name)
		}
	}
	if user != nil {
		config.User = user.Username()
		config.Passwd, _ = user.Password()
	}
	if socket := options["socket"]; socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	return config, configureTLS(config, options)
}

func newOptionError(name string) error {
	return fmt.Errorf("the MySQL address has the option %s, which lockscope does not support; "+
		"use ssl-mode for TLS, and put the user and password before the host", format.Quote(name))
}

// splitOptions separates the options of MySQL's own clients that lockscope implements from those for the driver.
func splitOptions(query string) (options map[string]string, driverOptions string, err error) {
	options = map[string]string{}
	for option := range strings.SplitSeq(query, "&") {
		name, value, hasValue := strings.Cut(option, "=")
		switch key := strings.ToLower(name); {
		case option == "":
		case !hasValue: // it may be the rest of a password
			return nil, "", errInvalidAddress
		case key == "strict": // the driver panics
			return nil, "", newOptionError(name)
		case slices.Contains([]string{"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket"}, key):
			if options[key], err = url.QueryUnescape(value); err != nil {
				return nil, "", errInvalidAddress
			}
		default:
			driverOptions += strings.ReplaceAll(option, "/", "%2F") + "&"
		}
	}
	return options, driverOptions, nil
}

// configureTLS gives ssl-mode the meaning and the defaults that it has in MySQL's own clients.
func configureTLS(config *mysql.Config, options map[string]string) error {
	mode, authority, certificate := strings.ToUpper(options["ssl-mode"]), options["ssl-ca"], options["ssl-cert"]
	switch {
	case config.TLSConfig != "" && mode+authority+certificate != "":
		return errors.New("the MySQL address has both tls and an ssl- option; use one of them")
	case config.TLSConfig != "", mode == "DISABLED", mode+authority+certificate == "" && config.Net == "unix":
		return nil
	case mode == "" && authority != "":
		mode = "VERIFY_CA"
	}
	config.TLS = &tls.Config{InsecureSkipVerify: true} // VerifyConnection does what the mode requires
	var verification x509.VerifyOptions
	switch cmp.Or(mode, "PREFERRED") {
	case "PREFERRED":
		config.AllowFallbackToPlaintext = true
	case "REQUIRED":
	case "VERIFY_IDENTITY":
		verification.DNSName = cmp.Or((&url.URL{Host: config.Addr}).Hostname(), "localhost")
		config.TLS.ServerName = verification.DNSName
		fallthrough
	case "VERIFY_CA":
		config.TLS.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, verification) }
	default:
		return errors.New("the MySQL address has an unknown ssl-mode; use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	if authority != "" {
		verification.Roots = x509.NewCertPool()
		if pem, err := os.ReadFile(authority); err != nil || !verification.Roots.AppendCertsFromPEM(pem) {
			return fmt.Errorf("ssl-ca: %w", cmp.Or(err, errors.New("the file holds no PEM certificate")))
		}
	}
	if certificate != "" {
		pair, err := tls.LoadX509KeyPair(certificate, options["ssl-key"])
		if err != nil {
			return fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		config.TLS.Certificates = []tls.Certificate{pair}
	}
	return nil
}

func verifyChain(chain []*x509.Certificate, options x509.VerifyOptions) error {
	options.Intermediates = x509.NewCertPool()
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return fmt.Errorf("%w: %w", errCertificate, err)
	}
	return nil
}
