package server

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/internal/textfile"
)

// ReadConfig reads a configuration file. Its errors name the file, the line and the key.
func ReadConfig(name string) (*Config, error) {
	text, err := textfile.Read(name)
	if err != nil {
		return nil, err
	}
	config := &Config{}
	document, err := textfile.ParseYAMLNode(text)
	if err == nil {
		_, err = textfile.FromYAML(document.Content[0]) // refuses repeated keys and endless aliases
	}
	if err == nil {
		err = place{folder: filepath.Dir(name)}.check(document.Content[0], reflect.TypeFor[Config]())
	}
	if err == nil {
		err = document.Decode(config)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return config, nil
}

// A place is a position in the configuration file.
type place struct {
	folder, key     string
	isPath, fromEnv bool
}

func (p place) below(key string) place {
	p.key = strings.TrimPrefix(p.key+"."+key, ".")
	return p
}

func (p place) wants(node *yaml.Node, what string) error {
	if p.key == "" {
		p.key = "the file"
	}
	return fmt.Errorf("line %d: %s must be %s", node.Line, p.key, what)
}

// check compares a node with the type that will hold it, and fills in variables and relative paths.
func (p place) check(node *yaml.Node, t reflect.Type) error {
	switch {
	case node.Kind == yaml.AliasNode:
		p.isPath, p.fromEnv = false, false // completed where it was defined
		return p.check(node.Alias, t)
	case node.ShortTag() == "!!null":
		return nil
	case t.Kind() == reflect.Pointer:
		return p.check(node, t.Elem())
	case reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.Unmarshaler]()):
		return nil
	case t.Kind() == reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			return p.wants(node, "a list")
		}
		for _, item := range node.Content {
			if err := p.check(item, t.Elem()); err != nil {
				return err
			}
		}
		return nil
	case t.Kind() == reflect.Map, t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]():
		return p.checkKeys(node, t)
	}
	return p.checkScalar(node, t)
}

func (p place) checkKeys(node *yaml.Node, t reflect.Type) error {
	if node.Kind != yaml.MappingNode {
		return p.wants(node, "keys with values")
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		inner := p.below(key.Value)
		var valueType reflect.Type
		if t.Kind() == reflect.Map {
			valueType = t.Elem()
		} else {
			fields := yamlFields(t)
			field, known := fields[key.Value]
			if !known {
				return fmt.Errorf("line %d: unknown key %q; %s", key.Line, inner.key, suggest.Hint(key.Value, slices.Sorted(maps.Keys(fields))))
			}
			valueType, inner.isPath, inner.fromEnv = field.Type, field.Tag.Get("file") == "path", field.Tag.Get("env") == "allowed"
		}
		if err := inner.check(value, valueType); err != nil {
			return err
		}
	}
	return nil
}

func yamlFields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); option == "inline" {
			maps.Copy(fields, yamlFields(field.Type))
		} else if name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}

func (p place) checkScalar(node *yaml.Node, t reflect.Type) error {
	value := reflect.New(t)
	if node.Decode(value.Interface()) != nil || value.Elem().CanInt() && value.Elem().Int() < 0 {
		switch value.Interface().(type) {
		case *time.Duration:
			return p.wants(node, "a duration, such as 30s or 12h")
		case *time.Time:
			return p.wants(node, "a date, such as 2030-01-31")
		case *bool:
			return p.wants(node, "true or false")
		case *int, *int64:
			return p.wants(node, "a whole number, 0 or more")
		}
		return p.wants(node, "a single value")
	}
	if name, ok := strings.CutPrefix(node.Value, "${"); ok && p.fromEnv && strings.HasSuffix(name, "}") {
		name = strings.TrimSuffix(name, "}")
		if node.SetString(os.Getenv(name)); node.Value == "" {
			return fmt.Errorf("line %d: %s names the environment variable %s, which is not set", node.Line, p.key, name)
		}
	}
	if p.isPath && node.Value != "" && !filepath.IsAbs(node.Value) {
		node.Value = filepath.Join(p.folder, node.Value)
	}
	return nil
}
