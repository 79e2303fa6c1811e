package plan

import (
	"github.com/pluckd/pluckd/config"
	"github.com/pluckd/pluckd/models/dataset"
)

// chosen marks the model's classes that a configuration key names.
func chosen(key string, names, classes []string) ([]bool, error) {
	marks := make([]bool, len(classes))
	for _, name := range names {
		i := dataset.IndexOf(classes, name)
		if i < 0 {
			return nil, config.Invalidf("%s: the model has no class %q; it knows %q", key, name, classes)
		}
		marks[i] = true
	}
	return marks, nil
}
