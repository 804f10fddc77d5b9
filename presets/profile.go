package presets

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"lockscope/engine/config"
	"lockscope/engine/format"
	"lockscope/engine/sim"
)

// The ranges of a profile's values. maxMechanismDuration is the upper limit of rtt and commit.
const (
	maxMechanismDuration = time.Second
	maxSigma             = 3
)

// LoadProfile reads a calibration profile.
func LoadProfile(path string) (sim.Profile, error) {
	data, err := readFile(path)
	if err != nil {
		return sim.Profile{}, fmt.Errorf("cannot read the profile: %w", err)
	}
	return parseProfile(path, data)
}

// SaveProfile writes a calibration profile. If the file exists, its error is fs.ErrExist and nothing has changed.
func SaveProfile(path string, profile sim.Profile) error {
	data, err := toml.Marshal(profile)
	if err != nil {
		return err
	}
	if _, err := parseProfile(path, data); err != nil {
		return err
	}
	return writeFile(path, data, false)
}

func parseProfile(file string, data []byte) (profile sim.Profile, err error) {
	root, err := parseDocument(file, data)
	if err != nil {
		return profile, err
	}
	if err := root.checkVersion("profile", sim.ProfileVersion); err != nil {
		return profile, err
	}
	var fields, requiredFields []field
	for member, value := range reflect.ValueOf(&profile).Elem().Fields() {
		key, isOptional := strings.CutSuffix(member.Tag.Get("toml"), ",omitempty")
		if fields = append(fields, newProfileField(key, value)); !isOptional {
			requiredFields = append(requiredFields, fields[len(fields)-1])
		}
	}
	if err := root.readTable(fields...); err != nil {
		return sim.Profile{}, err
	}
	for _, field := range requiredFields {
		// A substituted default would be mistaken for a measurement.
		if root.findChild(field.key) == nil {
			return sim.Profile{}, root.wrapError(fmt.Errorf("%s is missing; lockscope calibrate --output FILE writes a whole profile", field.key))
		}
	}
	// The simulator divides by these.
	return profile, cmp.Or(root.checkPositive("round-trip", profile.RoundTrip), root.checkPositive("redis-script", profile.RedisScript))
}

func (n *node) checkPositive(key string, value sim.Time) error {
	if value.Duration() < time.Microsecond {
		return n.findChild(key).wrapError(fmt.Errorf("%s must be at least 1us", key))
	}
	return nil
}

// newProfileField selects a reader by the field's type, so that the format follows sim.Profile.
func newProfileField(key string, value reflect.Value) field {
	switch target := value.Addr().Interface().(type) {
	case *sim.Time:
		return bindField(key, (*time.Duration)(target), newDurationReader(maxMechanismDuration))
	case *int:
		return bindField(key, target, newIntegerReader(1, sim.ProfileVersion))
	case *string:
		return bindField(key, target, newTextReader(maxTitle))
	case *config.Database:
		return bindField(key, target, readDatabase)
	case *bool:
		return bindField(key, target, readBool)
	case *float64:
		if strings.HasSuffix(key, "spread") {
			return bindField(key, target, newFloatReader(maxSigma))
		}
		return bindField(key, target, newFloatReader(1))
	}
	panic("the profile's " + key + " has a type with no reader") // a programming error in sim.Profile
}

func readDatabase(n *node) (config.Database, error) {
	for _, database := range config.ListDatabases() {
		if format.IsSameName(string(database), n.text) {
			return database, nil
		}
	}
	return "", n.newTypeError("mysql or postgres")
}

func readBool(n *node) (bool, error) {
	value, err := strconv.ParseBool(strings.TrimSpace(n.text))
	if err != nil || n.kind == unstable.Integer {
		return false, n.newTypeError("true or false")
	}
	return value, nil
}

func newFloatReader(limit float64) func(*node) (float64, error) {
	return func(n *node) (float64, error) {
		text, _ := n.getScalar()
		if value, err := strconv.ParseFloat(text, 64); err == nil && value >= 0 && value <= limit {
			return value, nil
		}
		return 0, n.newTypeError(fmt.Sprintf("a number from 0 to %g", limit))
	}
}
