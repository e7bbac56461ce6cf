// Package subset translates functions in a plain subset of Go into OpenCL C. docs/robots.md defines the subset.
package subset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// FileName is that of the generated file.
const FileName = "kernels_gen.go"

// Package is a parsed and typed Go package.
type Package struct {
	files     *token.FileSet
	types     *types.Package
	info      *types.Info
	functions map[*types.Func]*ast.FuncDecl
	marked    []*ast.FuncDecl
	// mistakes count only within what is translated: other code may use what is yet to be generated.
	mistakes []types.Error
}

const directive = "//darknet:kernel"

// Load reads the package in a folder. It needs the go command, for the files and for what they import.
func Load(folder string) (*Package, error) {
	command := exec.Command("go", "list", "-e", "-deps", "-export", "-json=ImportPath,Export,Dir,GoFiles,CgoFiles", ".")
	var complaints bytes.Buffer
	command.Dir, command.Stderr = folder, &complaints
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w\n%s", err, &complaints)
	}
	type listed struct {
		ImportPath, Export string
		GoFiles, CgoFiles  []string
	}
	var own listed // the last
	exports := map[string]string{}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); exports[own.ImportPath] = own.Export {
		own = listed{}
		if err := decoder.Decode(&own); err != nil {
			return nil, err
		}
	}
	p := &Package{files: token.NewFileSet(), functions: map[*types.Func]*ast.FuncDecl{}}
	var syntax []*ast.File
	for _, name := range append(own.GoFiles, own.CgoFiles...) {
		if name == FileName {
			continue
		}
		file, err := parser.ParseFile(p.files, filepath.Join(folder, name), nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		syntax = append(syntax, file)
	}
	p.check(own.ImportPath, syntax, importer.ForCompiler(p.files, "gc", func(path string) (io.ReadCloser, error) {
		if exports[path] == "" {
			return nil, errors.New("it does not build, or is not in go.mod")
		}
		return os.Open(exports[path])
	}))
	if len(p.marked) == 0 {
		return nil, fmt.Errorf("no function in %s has the comment %s", folder, directive)
	}
	return p, nil
}

func (p *Package) check(path string, syntax []*ast.File, imports types.Importer) {
	p.info = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	}
	config := types.Config{Importer: imports, FakeImportC: true, Error: func(err error) {
		if mistake, ok := errors.AsType[types.Error](err); ok {
			p.mistakes = append(p.mistakes, mistake)
		}
	}}
	p.types, _ = config.Check(path, p.files, syntax, p.info) // the errors are in mistakes
	for _, file := range syntax {
		for _, declaration := range file.Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok {
				continue
			}
			if object, ok := p.info.Defs[f.Name].(*types.Func); ok {
				p.functions[object] = f
			}
			for i := 0; f.Doc != nil && i < len(f.Doc.List); i++ {
				if f.Doc.List[i].Text == directive {
					p.marked = append(p.marked, f)
				}
			}
		}
	}
}
