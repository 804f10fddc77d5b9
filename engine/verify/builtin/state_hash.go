package builtin

import (
	"cmp"
	"hash/maphash"
	"math"
	"reflect"
	"slices"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/metrics"
	"lockscope/engine/sim"
	"lockscope/engine/verify/schedule"
	"lockscope/strategies"
)

// unobservableTypes are constant during a search, or never affect a client. They are left out of the state.
var unobservableTypes = append(sim.ListUnobservableTypes(),
	reflect.TypeFor[explorer](), reflect.TypeFor[schedule.Run](), reflect.TypeFor[config.Params](), reflect.TypeFor[strategies.Settings](),
	reflect.TypeFor[strategies.Strategy](), reflect.TypeFor[backend.Info](), reflect.TypeFor[backend.DatabaseInfo](),
	reflect.TypeFor[backend.Deadlock](), reflect.TypeFor[metrics.Meter](), reflect.TypeFor[metrics.Counts](),
)

// largeStructSize is the size in bytes from which a struct field is hashed only once, however many pointers refer to it.
const largeStructSize = 128

// stateHasher hashes everything that is reachable from an execution. It uses reflection, so that a field that is added
// to the simulator or the lane cannot be forgotten: that would prune states that differ, and make holds unsound.
type stateHasher struct {
	hash uint64
	// visited numbers the pointers in order of discovery, which makes the hash independent of addresses.
	visited  map[typedAddress]uint64
	encoders map[reflect.Type]*encoder
}

// typedAddress distinguishes a struct from its first field.
type typedAddress struct {
	address uintptr
	encoder *encoder
}

// encoder adds a value of one type to the hash.
type encoder func(reflect.Value)

func newStateHasher() *stateHasher {
	return &stateHasher{visited: map[typedAddress]uint64{}, encoders: map[reflect.Type]*encoder{}}
}

func (h *stateHasher) hashState(x *execution) uint64 {
	h.hash = 0
	clear(h.visited)
	h.addValue(reflect.ValueOf(x))
	return h.hash
}

func (h *stateHasher) addNumber(number uint64) { h.hash = schedule.MixHash(h.hash, number) }

func (h *stateHasher) addValue(value reflect.Value) { (*h.getEncoder(value.Type()))(value) }

// getEncoder returns a pointer, which a recursive type refers to before it is filled in.
func (h *stateHasher) getEncoder(t reflect.Type) *encoder {
	if h.encoders[t] == nil {
		h.encoders[t] = new(encoder)
		*h.encoders[t] = h.buildEncoder(t)
	}
	return h.encoders[t]
}

func isUnobservable(t reflect.Type) bool {
	return t.Kind() == reflect.Func || slices.Contains(unobservableTypes, t) || t.Kind() == reflect.Pointer && isUnobservable(t.Elem())
}

func (h *stateHasher) buildEncoder(t reflect.Type) encoder {
	switch zero := reflect.Zero(t); {
	case isUnobservable(t):
		return func(reflect.Value) {}
	case zero.CanInt():
		return func(v reflect.Value) { h.addNumber(uint64(v.Int())) }
	case zero.CanUint():
		return func(v reflect.Value) { h.addNumber(v.Uint()) }
	case zero.CanFloat():
		return func(v reflect.Value) { h.addNumber(math.Float64bits(v.Float())) }
	}
	switch t.Kind() {
	case reflect.Bool:
		return func(v reflect.Value) { h.addFlag(v.Bool()) }
	case reflect.String:
		return func(v reflect.Value) { h.addNumber(maphash.String(historySeed, v.String())) }
	case reflect.Pointer:
		target := h.getEncoder(t.Elem())
		return func(v reflect.Value) {
			if h.addFlag(v.IsNil()); !v.IsNil() {
				h.addOnce(v.Elem(), target)
			}
		}
	case reflect.Interface:
		return func(v reflect.Value) {
			if h.addFlag(v.IsNil()); !v.IsNil() {
				h.addNumber(maphash.Comparable(historySeed, h.getEncoder(v.Elem().Type())))
				h.addValue(v.Elem())
			}
		}
	case reflect.Slice, reflect.Array:
		element := h.getEncoder(t.Elem())
		return func(v reflect.Value) {
			h.addNumber(uint64(v.Len()))
			for i := range v.Len() {
				(*element)(v.Index(i))
			}
		}
	case reflect.Map:
		return h.addMap
	case reflect.Struct:
		return h.buildStructEncoder(t)
	}
	panic("verify cannot hash a value of type " + t.String())
}

func (h *stateHasher) addFlag(flag bool) {
	if flag {
		h.addNumber(1)
	} else {
		h.addNumber(0)
	}
}

// addOnce adds an addressable value, or its number if it has been added before.
func (h *stateHasher) addOnce(value reflect.Value, encode *encoder) {
	key := typedAddress{value.UnsafeAddr(), encode}
	number := h.visited[key]
	if h.addNumber(number); number == 0 {
		h.visited[key] = uint64(len(h.visited) + 1)
		(*encode)(value)
	}
}

func (h *stateHasher) buildStructEncoder(t reflect.Type) encoder {
	type fieldEncoder struct {
		index   int
		encode  *encoder
		isLarge bool
	}
	var fields []fieldEncoder
	for i := range t.NumField() {
		if field := t.Field(i).Type; !isUnobservable(field) {
			fields = append(fields, fieldEncoder{i, h.getEncoder(field), field.Size() >= largeStructSize})
		}
	}
	return func(v reflect.Value) {
		for _, field := range fields {
			if value := v.Field(field.index); field.isLarge && value.CanAddr() {
				h.addOnce(value, field.encode)
			} else {
				(*field.encode)(value)
			}
		}
	}
}

// addMap adds the entries in the order of their keys' hashes.
func (h *stateHasher) addMap(v reflect.Value) {
	type entry struct {
		keyHash uint64
		value   reflect.Value
	}
	if h.addNumber(uint64(v.Len())); v.Len() == 0 {
		return
	}
	entries, outerHash := make([]entry, 0, 4), h.hash
	for iterator := v.MapRange(); iterator.Next(); {
		h.hash = 0
		h.addValue(iterator.Key())
		entries = append(entries, entry{h.hash, iterator.Value()})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.keyHash, b.keyHash) })
	h.hash = outerHash
	for _, next := range entries {
		h.addNumber(next.keyHash)
		h.addValue(next.value)
	}
}
