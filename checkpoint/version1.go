package checkpoint

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/weights"
)

// Version 1 of the format records no settings, frozen flags or forget biases, so a load has
// none to compare. And all of an optimizer's variables are shared.
const version1 = "1"

func (f *File) isVersion1() bool { return f.metadata[versionKey] == version1 }

// ownVariableName returns where the file would have a variable of a parameter. Version 1 has
// one for all parameters that were being trained: those with a moment or an average, and the
// tables that have only lacked a gradient.
func (l *loader) ownVariableName(s optimizerState, variable string, p *weights.Param) string {
	has := func(role string) bool { return l.file.byName[ownName(s.key, role, l.names[p])] != nil }
	if l.file.isVersion1() && (slices.ContainsFunc(s.Roles(), has) || p.Table && !p.Frozen) {
		return sharedName(s.key, variable)
	}
	return ownName(s.key, variable, l.names[p])
}
