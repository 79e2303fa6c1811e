package plan

import (
	"errors"
	"slices"

	"github.com/pluckd/pluckd/config"
	"github.com/pluckd/pluckd/models/dataset"
)

// CheckClasses returns an error if the configuration names a class that the model lacks.
func CheckClasses(c *config.Config, classes []string) (err error) {
	key, names := "thin.always_remove", c.Thin.AlwaysRemove
	if c.Job == config.JobPick {
		key, names = "pick.classes", c.Pick.Classes
	}
	for _, name := range names {
		if dataset.IndexOf(classes, name) < 0 {
			err = errors.Join(err, config.Invalidf("%s: the model has no class %q; it knows %q", key, name, classes))
		}
	}
	if c.Job == config.JobThin && !slices.Contains(named(names, classes), false) {
		err = errors.Join(err, config.Invalidf("%s: names every class of the model, which would strip the trees", key))
	}
	return err
}

// named marks the classes that are among names.
func named(names, classes []string) []bool {
	marks := make([]bool, len(classes))
	for i, class := range classes {
		marks[i] = dataset.IndexOf(names, class) >= 0
	}
	return marks
}
