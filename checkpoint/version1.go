package checkpoint

import (
	"github.com/shoal-ml/shoal/internal/weights"
)

// Version 1 of the format records no settings, frozen flags or forget biases, so a load has
// none to compare. And all of an optimizer's variables are shared.
const version1 = "1"

func (f *File) isVersion1() bool { return f.metadata[versionKey] == version1 }

// ownVariableName returns where the file would have a variable of a parameter. Version 1 has
// one for all parameters, which holds for those that have the tensor that it is about.
func (l *loader) ownVariableName(s optimizerState, variable string, p *weights.Param) string {
	role := s.Roles()[0]
	if variable == "averaged" {
		role = "average"
	}
	if l.file.isVersion1() && l.file.byName[ownName(s.key, role, l.names[p])] != nil {
		return sharedName(s.key, variable)
	}
	return ownName(s.key, variable, l.names[p])
}
