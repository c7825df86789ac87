//go:build tfsmith_vendoring

// This file is never compiled. `go mod vendor` drops a folder without Go files, unless some file
// of the package embeds it.

package tensorflow

import "embed"

//go:embed all:bundle
var _ embed.FS
