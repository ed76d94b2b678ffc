package cluster

// Kubernetes sends the same SIGTERM to a pod that will be restarted and to one that is being removed. This file tells them apart.

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ServiceAccountDir is where Kubernetes mounts a pod's credentials.
const ServiceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// StatefulSet is the one that this replica is a pod of.
type StatefulSet struct {
	Name string
	// Credentials is a folder like ServiceAccountDir, and Getenv finds the address of the API server.
	Credentials string
	Getenv      func(string) string
}

// Removes reports whether the StatefulSet has been scaled down to exclude a pod, and keeps others that could take its matrices.
func (s StatefulSet) Removes(ctx context.Context, pod string) (bool, error) {
	ordinal, err := strconv.Atoi(strings.TrimPrefix(pod, s.Name+"-"))
	if err != nil {
		return false, fmt.Errorf("--node %s is not a pod of the StatefulSet %s", pod, s.Name)
	}
	replicas, err := s.replicas(ctx)
	return err == nil && replicas > 0 && ordinal >= replicas, err
}

func (s StatefulSet) replicas(ctx context.Context) (int, error) {
	token, tokenErr := os.ReadFile(filepath.Join(s.Credentials, "token"))
	namespace, namespaceErr := os.ReadFile(filepath.Join(s.Credentials, "namespace"))
	authority, authorityErr := os.ReadFile(filepath.Join(s.Credentials, "ca.crt"))
	if err := errors.Join(tokenErr, namespaceErr, authorityErr); err != nil {
		return 0, err
	}
	host, port := s.Getenv("KUBERNETES_SERVICE_HOST"), s.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" {
		return 0, errors.New("KUBERNETES_SERVICE_HOST is not set")
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	target := url.URL{
		Scheme: "https", Host: net.JoinHostPort(host, port),
		Path: fmt.Sprintf("/apis/apps/v1/namespaces/%s/statefulsets/%s/scale", namespace, s.Name),
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s gave %s", target.Path, response.Status)
	}
	var scale struct{ Spec struct{ Replicas int } }
	err = json.NewDecoder(response.Body).Decode(&scale)
	return scale.Spec.Replicas, err
}
