// Package version names the release.
package version

// Number is the release's version, which openapi.yaml repeats.
const Number = "0.1.0"
