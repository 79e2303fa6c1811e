// Package photo finds image files and vets them before a decoder sees them.
package photo

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maruel/natural"
)

var extensions = []string{".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}

// Is reports whether a file's name is that of a photo. Hidden files, such as macOS's "._" companions, are not.
func Is(path string) bool {
	return !strings.HasPrefix(filepath.Base(path), ".") && slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// Stem returns a path without its extension.
func Stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// List returns the photos in a folder, in natural order: 2.jpg comes before 10.jpg.
func List(dir string) ([]string, error) { return list(dir, false) }

// ListTree is List for a folder and all those below it.
func ListTree(dir string) ([]string, error) { return list(dir, true) }

func list(dir string, descend bool) ([]string, error) {
	var paths []string
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	// The trailing separator makes WalkDir follow dir if it is a link.
	root := dir + string(filepath.Separator)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && (!descend || strings.HasPrefix(entry.Name(), ".")):
			return filepath.SkipDir
		case !entry.IsDir() && Is(path):
			paths = append(paths, path)
		}
		return nil
	})
	slices.SortStableFunc(paths, func(a, b string) int {
		a, b = strings.ToLower(Stem(a)), strings.ToLower(Stem(b))
		switch {
		case natural.Less(a, b):
			return -1
		case natural.Less(b, a):
			return 1
		}
		return 0
	})
	return paths, err
}
