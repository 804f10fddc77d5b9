package recording

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"unicode"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/result"
)

// storedResult is engine.Result as stored in a file.
type storedResult result.Result

// UnmarshalJSON sets a metric that is absent from the file to NaN: it was not measured, which differs from 0.
func (r *storedResult) UnmarshalJSON(data []byte) error {
	visitLeaves(reflect.ValueOf(r), func(leaf reflect.Value) {
		if leaf.Type() == reflect.TypeFor[format.NullFloat]() || leaf.Type() == reflect.TypeFor[format.Millis]() {
			leaf.SetFloat(float64(format.NaN()))
		}
	})
	r.Server = backend.DatabaseInfo{} // it holds settings, not metrics
	r.Params = config.NewDefaultParams(config.GetWorkload(nil))
	err := json.Unmarshal(data, (*result.Result)(r))
	if r.Params.SnapshotIsolation = r.Server.SnapshotIsolation; r.Safety == "" {
		r.deriveSafety()
	}
	return err
}

// deriveSafety completes a result that was recorded without its safety.
func (r *storedResult) deriveSafety() {
	r.Safety = result.SafetyUnknown
	if strategy, err := config.FindStrategy(r.Strategy); err == nil {
		r.Safety, r.SafetyReason = result.AssessSafety(strategy, &r.Params)
	}
	if r.Safety == result.Unsafe {
		r.Rank = 0
	}
}

// storedResults enforces maxResults while decoding, because two bytes of JSON allocate a whole result.
type storedResults []storedResult

func (r *storedResults) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		if len(*r) == maxResults {
			return fmt.Errorf("the report has over %d results", maxResults)
		}
		*r = append(*r, storedResult{})
		err = decoder.Decode(&(*r)[len(*r)-1])
	}
	return err
}

// decodeSanitised decodes untrusted JSON, and removes the control characters from every string in it.
func decodeSanitised[T any](data []byte) (value T, err error) {
	if err := json.Unmarshal(data, &value); err != nil {
		return value, err
	}
	visitLeaves(reflect.ValueOf(&value), func(leaf reflect.Value) {
		if leaf.Kind() == reflect.String {
			leaf.SetString(ReplaceControlCharacters(leaf.String()))
		}
	})
	return value, nil
}

// ReplaceControlCharacters replaces control characters with spaces.
func ReplaceControlCharacters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// visitLeaves uses reflection, so that it also covers fields that are added to the engine's types later.
func visitLeaves(value reflect.Value, visit func(reflect.Value)) {
	switch value.Kind() {
	case reflect.Pointer:
		visitLeaves(value.Elem(), visit)
	case reflect.Struct:
		for _, field := range value.Fields() {
			visitLeaves(field, visit)
		}
	case reflect.Slice, reflect.Array:
		for i := range value.Len() {
			visitLeaves(value.Index(i), visit)
		}
	default:
		if value.CanSet() {
			visit(value)
		}
	}
}
