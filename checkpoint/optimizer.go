package checkpoint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-ml/shoal/internal/resume"
	"github.com/shoal-ml/shoal/internal/weights"
)

// The metadata of an optimizer names its rule. All its other names start with the same key:
// "shoal.optimizer.0.rate" is a variable that all parameters share, "shoal.optimizer.0.m/out/w"
// is the moment m of the parameter "out/w", and "shoal.optimizer.0.beta1" is a setting.
const optimizerSection = "optimizer"

const frozenFlag = "frozen"

func sharedName(key, name string) string     { return key + "." + name }
func ownName(key, name, param string) string { return key + "." + name + "/" + param }

func (s *saver) addOptimizers() error {
	for i, o := range s.held {
		if err := s.addOptimizer(sectionKey(optimizerSection, i), o); err != nil {
			return err
		}
	}
	return nil
}

func (s *saver) addOptimizer(key string, o resume.Optimizer) error {
	s.header.metadata[key] = o.Rule()
	for _, setting := range o.Settings() {
		if !setting.Optional || setting.Value != resume.None {
			s.header.metadata[sharedName(key, setting.Name)] = setting.Value
		}
	}
	variables, err := o.Variables()
	if err != nil {
		return err
	}
	shared, own := o.VariableNames()
	for _, name := range shared {
		s.addScalar(sharedName(key, name), variables[resume.Place{Position: resume.Shared, Name: name}])
	}
	for position, p := range s.updatedBy(o) {
		if p.Frozen {
			s.header.metadata[ownName(key, frozenFlag, s.names[p])] = "true"
		}
		for _, name := range own {
			if value, ok := variables[resume.Place{Position: position, Name: name}]; ok {
				s.addScalar(ownName(key, name, s.names[p]), value)
			}
		}
		for _, role := range o.Roles() {
			if addr := o.Tensor(resume.Place{Position: position, Name: role}); addr != 0 {
				s.addTensor(ownName(key, role, s.names[p]), p, addr)
			}
		}
	}
	return nil
}

// optimizerState is what a file has for an optimizer.
type optimizerState struct {
	resume.Optimizer
	key       string
	variables map[resume.Place]float32
	tensors   map[resume.Place]*tensor
}

func (l *loader) matchOptimizers() {
	if !l.checkCount(optimizerSection, len(l.held)) {
		return
	}
	for i, o := range l.held {
		s := optimizerState{o, sectionKey(optimizerSection, i), map[resume.Place]float32{}, map[resume.Place]*tensor{}}
		rule := l.file.metadata[s.key]
		if rule != o.Rule() {
			l.problems.add("the optimizer is %.40q in the file and %q in the model", rule, o.Rule())
		}
		if fits := l.ignoreSettings || l.matchSettings(s); fits && rule == o.Rule() {
			l.matchOptimizer(s)
		}
	}
}

func (l *loader) matchSettings(s optimizerState) bool {
	before := len(l.problems)
	for _, setting := range s.Settings() {
		saved, ok := l.file.metadata[sharedName(s.key, setting.Name)]
		if !ok && setting.Optional {
			saved, ok = resume.None, true
		}
		if ok && saved != setting.Value {
			l.problems.add("the optimizer's %s is %.60s in the file and %s in the model", setting.Name, saved, setting.Value)
		}
	}
	if len(l.problems) == before {
		return true
	}
	l.problems.add("to change a setting on purpose, load with checkpoint.IgnoreSettings")
	return false
}

func (l *loader) matchOptimizer(s optimizerState) {
	l.matchShared(s)
	_, own := s.VariableNames()
	for position, p := range l.updatedBy(s) {
		// What no step had made yet is absent.
		for _, role := range s.Roles() {
			if name := ownName(s.key, role, l.names[p]); l.file.byName[name] != nil {
				s.tensors[resume.Place{Position: position, Name: role}] = l.take(name, fileShape(p))
			}
		}
		for _, variable := range own {
			if name := l.ownVariableName(s, variable, p); l.file.byName[name] != nil {
				l.takeVariable(s, resume.Place{Position: position, Name: variable}, name)
			}
		}
		l.matchFrozen(s, p)
	}
	for _, t := range l.file.tensors {
		if rest, ok := strings.CutPrefix(t.name, s.key+"."); ok && !l.used[t] && !l.ignoreSettings {
			name, param, isOwn := strings.Cut(rest, "/")
			if isOwn && l.isExtra(param) || !isOwn && !slices.Contains(own, name) {
				l.problems.add("the optimizer has no use for the file's %q", t.name)
			}
		}
	}
	l.states = append(l.states, s)
}

// matchShared takes the rate, the count of steps for a schedule, and the place in a cycle.
// With other settings, the file may lack the count, or have the place in another cycle.
func (l *loader) matchShared(s optimizerState) {
	isNewCycle := l.ignoreSettings && slices.ContainsFunc(s.Settings(), func(setting resume.Setting) bool {
		saved, isSaved := l.file.metadata[sharedName(s.key, setting.Name)]
		return setting.Name == "cyclical" && (isSaved && saved != setting.Value || l.file.byName[sharedName(s.key, "position")] == nil)
	})
	shared, _ := s.VariableNames()
	for _, name := range shared {
		isNew := name != "rate" && isNewCycle
		if name == "steps" {
			isNew = l.ignoreSettings && l.file.byName[sharedName(s.key, name)] == nil
		}
		if !isNew {
			l.takeVariable(s, resume.Place{Position: resume.Shared, Name: name}, sharedName(s.key, name))
		}
	}
}

func (l *loader) takeVariable(s optimizerState, at resume.Place, name string) {
	if t := l.take(name, []int{1}); t != nil {
		if values, err := t.values(); err != nil {
			l.failure = err
		} else {
			s.variables[at] = values[0]
		}
	}
}

// matchFrozen leaves it to the next step to refuse a parameter that is not frozen as it was, since
// a program may well set its flags after the load, from the step that it finds in the file.
func (l *loader) matchFrozen(s optimizerState, p *weights.Param) {
	if l.ignoreSettings || l.file.isVersion1() {
		return
	}
	state := map[bool]string{true: "frozen", false: "not frozen"}
	if _, was := l.file.metadata[ownName(s.key, frozenFlag, l.names[p])]; was != p.Frozen {
		l.undecided[p] = fmt.Errorf("%s: %w", l.file.name, errorf(ErrMismatch,
			"%q is %s in the file and %s in the model: choose with SetFrozen after the load", p.Name, state[was], state[p.Frozen]))
	}
}

// stage copies the state to the device, beside the one that it is to replace.
func (l *loader) stage(s optimizerState) (resume.Staged, error) {
	staged, err := s.Stage(s.variables, func(at resume.Place) bool { return s.tensors[at] != nil })
	if err != nil {
		return nil, err
	}
	for at, t := range s.tensors {
		if err := l.write(staged.Tensor(at), fill{to: s.Params().Params[at.Position], from: t}); err != nil {
			staged.Discard()
			return nil, err
		}
	}
	return staged, nil
}
