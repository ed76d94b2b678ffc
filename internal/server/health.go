package server

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/linalgd/linalgd/internal/problem"
)

// checkHealth is `linalgd health`. It asks the running server for /readyz, because the container image has no curl.
func checkHealth(opts options) error {
	address, err := net.ResolveTCPAddr("tcp", opts.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if address.IP == nil || address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	scheme := "http"
	if opts.tlsCert != "" {
		scheme = "https"
	}
	// The certificate is not verified, since it is for the server's public name, and the request has nothing secret in it.
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Get(scheme + "://" + address.String() + "/readyz")
	if err != nil {
		return fmt.Errorf("the server does not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		fmt.Println("ready")
		return nil
	}
	var refusal problem.Problem
	if json.NewDecoder(response.Body).Decode(&refusal) != nil || refusal.Code == "" {
		return fmt.Errorf("/readyz gave %s", response.Status)
	}
	return &refusal
}
