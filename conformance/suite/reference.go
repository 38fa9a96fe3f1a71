package suite

import "testing"

// Reference holds a device to the results of DyNet in package reference.
func Reference(t *testing.T, open Opener) {
	runParts(t, open, []part{
		{"Ops", referenceOps},
		{"Trainers", referenceTrainers},
		{"Builders", referenceBuilders},
		{"Models", referenceModels},
		{"Tagger", referenceTagger},
	})
}
