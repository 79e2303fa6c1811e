// Package files lays out folders for tests.
package files

import (
	"os"
	"path/filepath"
	"testing"
)

// Tree writes files, given by their relative paths, into a new temporary folder, and returns that.
func Tree(t testing.TB, contents map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range contents {
		Write(t, filepath.Join(root, name), content)
	}
	return root
}

// Write writes one file, with its folders, and returns its path.
func Write(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}
