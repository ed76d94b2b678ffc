package listener

import (
	"crypto/tls"
	"fmt"
	"log/slog"

	"github.com/linalgd/linalgd/internal/platform/filewatch"
)

// TLS serves a certificate from PEM files, which are read again when they change. It offers HTTP/1.1 alone: HTTP/2 would
// put a client's parallel transfers on one connection, and so on one core.
func TLS(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	certificate, err := filewatch.New(func() (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		return &pair, nil
	}, func(err error) {
		log.Error("the certificate cannot be used, so the last good one stays in force", "error", err)
	}, certFile, keyFile)
	return &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate.Get(), nil },
	}, err
}
