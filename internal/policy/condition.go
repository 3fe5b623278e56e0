package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/toolgate/toolgate/call"
	"github.com/toolgate/toolgate/internal/suggest"
)

// loopCostLimit stops a condition that loops for too long. It counts steps, so it needs no clock.
const loopCostLimit = 5_000_000

// A Condition is a CEL expression about a call. It is compiled when it is first needed.
type Condition struct {
	source string
	stage  Stage

	once    sync.Once
	program cel.Program
	err     error
}

// CompileCondition checks an expression about a call.
func CompileCondition(source string) (*Condition, error) {
	c := &Condition{source: source}
	if err := c.compile(); err != nil {
		return nil, err
	}
	return c, nil
}

// Holds reports whether the condition is true for every action of the call.
func (c *Condition) Holds(in *Input) (bool, error) {
	actions, seen := in.Actions, &variables{Input: in}
	if len(actions) == 0 {
		actions = noActions
	}
	for i := range actions {
		if holds, err := c.holdsFor(seen, &actions[i]); !holds {
			return false, err
		}
	}
	return true, nil
}

func (c *Condition) holdsFor(seen *variables, action *call.Action) (bool, error) {
	if err := c.compile(); err != nil {
		return false, err
	}
	seen.action = action
	value, _, err := c.program.Eval(seen)
	if err != nil {
		return false, c.withoutValues(err)
	}
	holds, ok := value.(types.Bool)
	if !ok {
		return false, fmt.Errorf("it gives a %s, not true or false", value.Type().TypeName())
	}
	return bool(holds), nil
}

// withoutValues keeps only the errors that cannot quote an argument, which might be a secret.
func (c *Condition) withoutValues(err error) error {
	name, missing := strings.CutPrefix(err.Error(), "no such key: ")
	switch {
	case missing && strings.Contains(c.source, name):
		return err
	case missing:
		return errors.New("no such key")
	case strings.Contains(err.Error(), "cost limit"):
		return errors.New("it takes too many steps")
	}
	return errors.New("a value does not have the type or form that it expects")
}

func (c *Condition) compile() error {
	c.once.Do(func() { c.program, c.err = c.build() })
	return c.err
}

func (c *Condition) build() (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(c.source)
	if issues.Err() != nil {
		return nil, explain(issues.Errors()[0])
	}
	if output := checked.OutputType(); !output.IsExactType(cel.BoolType) && !output.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("this gives a %s, and a condition must be true or false; compare it with something", output)
	}
	for _, reference := range checked.NativeRep().ReferenceMap() {
		if reference.Name == "result" && c.stage != OnResult {
			return nil, errors.New(`only a rule with "on: result" sees result`)
		}
	}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	if len(ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.ComprehensionKind))) > 0 {
		options = append(options, cel.CostLimit(loopCostLimit))
	}
	return env.Program(checked, options...)
}

// explain adds a suggestion to a compile error.
func explain(issue *cel.Error) error {
	message, _, _ := strings.Cut(issue.Message, " (in container")
	message, _, _ = strings.Cut(message, " (did you mean")
	hint := "conditions are written in CEL, as in args.limit > 100 && call.tool == 'query'"
	if name, ok := strings.CutPrefix(message, "undeclared reference to "); ok {
		hint = suggest.Hint(strings.Trim(name, "'"), variableNames)
	} else if name, ok := strings.CutPrefix(message, "undefined field "); ok {
		var names []string
		for _, fields := range recordFields() {
			for field := range fields {
				names = append(names, field)
			}
		}
		slices.Sort(names)
		hint = suggest.Hint(strings.Trim(name, "'"), slices.Compact(names))
	} else if strings.Contains(message, "no matching overload") {
		hint = "give both sides the same type, with int() or string() if need be"
	}
	return fmt.Errorf("%s at column %d; %s", message, issue.Location.Column()+1, hint)
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	registry, err := types.NewRegistry()
	if err != nil {
		return nil, err
	}
	return cel.NewEnv(
		cel.CustomTypeProvider(records{registry, recordFields()}),
		cel.CrossTypeNumericComparisons(true),
		ext.Strings(),
		cel.Variable("args", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("call", cel.ObjectType("Call")),
		cel.Variable("action", cel.ObjectType("Action")),
		cel.Variable("session", cel.ObjectType("Session")),
		cel.Variable("origins", cel.MapType(cel.StringType, cel.ObjectType("Origin"))),
		cel.Variable("result", cel.ObjectType("Result")),
	)
})

// records gives the type checker the fields of the variables, so that a mistyped one fails at load.
type records struct {
	*types.Registry
	fields map[string]map[string]*types.Type
}

func (r records) FindStructType(name string) (*types.Type, bool) {
	if r.fields[name] == nil {
		return r.Registry.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
}

func (r records) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if r.fields[name] == nil {
		return r.Registry.FindStructFieldType(name, field)
	}
	fieldType, ok := r.fields[name][field]
	return &types.FieldType{Type: fieldType}, ok
}
