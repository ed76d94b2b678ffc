package server

import (
	"crypto/tls"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/linalgd/linalgd/handlers"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/listener"
)

// listen opens the server's socket. It refuses an address beyond loopback unless there are tokens, or --allow-anonymous.
func listen(opts options, log *slog.Logger) (socket net.Listener, url string, err error) {
	var secure *tls.Config
	if opts.tlsCert != "" {
		if secure, err = listener.TLS(opts.tlsCert, opts.tlsKey, log); err != nil {
			return nil, "", err
		}
	}
	const hint = "Choose another address with --listen, as HOST:PORT."
	address, err := net.ResolveTCPAddr("tcp", opts.listen)
	switch {
	case err != nil:
		return nil, "", problem.New(problem.Internal, "%v", err).WithHint(hint)
	case address.IP.IsLoopback():
	case opts.allowAnonymous:
		log.Warn("listening beyond loopback without tokens: anyone who can reach this address can run jobs, and use every stored matrix")
	case opts.TokenFile == "":
		return nil, "", problem.New(problem.Internal, "--listen %s reaches beyond this machine, and there is no --token-file", opts.listen).
			WithHint("Give --token-file, or --allow-anonymous if everyone who can reach the address is trusted.")
	case secure == nil:
		log.Warn("listening beyond loopback without TLS: tokens and matrices travel in the clear, unless a proxy encrypts them")
	}
	if socket, err = net.Listen("tcp", address.String()); err != nil {
		return nil, "", problem.New(problem.Internal, "%v", err).WithHint(hint)
	}
	if secure != nil {
		return tls.NewListener(socket, secure), "https://" + socket.Addr().String(), nil
	}
	return socket, "http://" + socket.Addr().String(), nil
}

// hostNames lists the values of the Host header that a server without tokens answers to. Beyond loopback it includes
// the names of local networks, which nobody can register in the public DNS.
func hostNames(opts options, address net.Addr) []string {
	names := strings.FieldsFunc(opts.hostList, func(r rune) bool { return r == ',' || r == ' ' })
	if name, _, err := net.SplitHostPort(opts.listen); err == nil && name != "" {
		names = append(names, name)
	}
	if name, err := os.Hostname(); err == nil {
		names = append(names, name)
	}
	if !address.(*net.TCPAddr).IP.IsLoopback() {
		names = append(names, handlers.UndottedHosts, "*.local", "*.internal", "*.svc")
	}
	return names
}
