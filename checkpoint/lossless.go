package checkpoint

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// maxExact is the largest integer up to which a float64 holds them all.
const maxExact = 1 << 53

// checkLossless returns an error for a part of a value that package json would lose without
// being told to. That package has encoded the value, so it has no cycle.
func checkLossless(v reflect.Value) error {
	if !v.IsValid() || v.Kind() != reflect.Pointer && marshalsItself(v) && !isEclipsed(v) {
		return nil
	}
	switch v.Kind() {
	case reflect.Interface:
		if n := v.Elem(); n.CanInt() && max(n.Int(), -n.Int()) > maxExact || n.CanUint() && n.Uint() > maxExact {
			return fmt.Errorf("%v would come back as a rounded float64; give it a field of its own type", n)
		}
		return checkLossless(v.Elem())
	case reflect.Pointer:
		return checkLossless(v.Elem())
	case reflect.Array, reflect.Slice, reflect.Map:
		for _, element := range v.Seq2() {
			if err := checkLossless(element); err != nil {
				return err
			}
		}
	case reflect.Struct:
		return checkFields(v, map[string]bool{})
	}
	return nil
}

// checkFields checks a struct whose fields join those with some names in one object.
func checkFields(v reflect.Value, names map[string]bool) error {
	for field, value := range v.Fields() {
		tag := field.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		isInlined := field.Anonymous && name == "" && reflect.Indirect(value).Kind() == reflect.Struct
		var err error
		switch name = cmp.Or(name, field.Name); {
		case field.Name == "_" || tag == "-":
		case isInlined && marshalsItself(value):
			err = fmt.Errorf("the embedded %s would hide the other fields; give it a name", field.Name)
		case isInlined && (field.IsExported() || value.Kind() == reflect.Struct):
			err = checkFields(reflect.Indirect(value), names)
		case !field.IsExported():
			err = fmt.Errorf("its field %s is not exported, and would be lost; export it, or tag it `json:\"-\"`", field.Name)
		case names[name]:
			err = fmt.Errorf("two of its fields are named %s, so one would be lost", name)
		default:
			names[name], err = true, checkLossless(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func marshalsItself(v reflect.Value) bool {
	t := v.Type()
	if v.CanAddr() && t.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	return v.Kind() != reflect.Interface && (t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]()))
}

// isEclipsed reports whether a struct of several fields is encoded as one that it embeds.
func isEclipsed(v reflect.Value) bool {
	if v.Kind() != reflect.Struct || v.NumField() == 1 {
		return false
	}
	encode := func(v reflect.Value) string {
		if v.CanAddr() {
			v = v.Addr()
		}
		data, _ := json.Marshal(v.Interface())
		return string(data)
	}
	for field, value := range v.Fields() {
		if field.Anonymous && value.CanInterface() && marshalsItself(value) && encode(value) == encode(v) {
			return true
		}
	}
	return false
}
