//! What a real parser can say of a file: its syntax errors, its imports and its exports.

use std::{collections::BTreeSet, ops::Range};

use oxc_allocator::Allocator;
use oxc_ast::ast::{ImportDeclarationSpecifier, ModuleDeclaration};
use oxc_diagnostics::Diagnostics;
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_semantic::SemanticBuilder;
use oxc_span::{GetSpan, SourceType, Span};
use tabwarden_protocol::{Code, is_packaged, wire::ScriptError};

use super::{
    common_js::CommonJs,
    decorators,
    lines::{LineMap, LineStarts},
    names,
    typescript::{self, Stripped},
};

/// Why a file cannot be run.
pub struct Problem {
    pub message: String,
    pub line: usize,
}

impl Problem {
    pub fn syntax(message: impl AsRef<str>, line: usize) -> Self {
        Self { message: format!("SyntaxError: {:.500}", message.as_ref()), line }
    }

    pub fn in_file(self, name: &str) -> ScriptError {
        let location = format!("{name}:{}", self.line);
        ScriptError {
            code: Code::SCRIPT_ERROR,
            message: format!("{} ({location})", self.message),
            location: Some(location),
        }
    }

    pub fn check(diagnostics: &Diagnostics, source: &str) -> Result<(), Self> {
        let Some(error) = diagnostics.errors().next() else { return Ok(()) };
        // Further labels point back, as at the bracket that was left open.
        let offset = error.labels.iter().map(|label| label.offset()).max().unwrap_or(0);
        Err(Self::syntax(&error.message, LineStarts::of(source.trim_end()).position(offset).0))
    }
}

/// How a file asks for another module.
#[derive(Clone, PartialEq, Eq)]
pub enum Use {
    /// An `import` or `export … from` of these names.
    Names(Vec<String>),
    /// `* as name` at this place.
    Namespace(Span, String),
    /// `export * from`, with the place of its specifier.
    Star(Span),
    Dynamic,
    Require {
        is_certain: bool,
    },
}

pub struct Import {
    pub specifier: String,
    pub usage: Use,
    pub line: usize,
}

impl Import {
    /// Whether the module is needed before any of the file runs.
    pub fn is_static(&self) -> bool {
        !matches!(self.usage, Use::Dynamic | Use::Require { .. })
    }
}

pub struct Parsed {
    /// JavaScript.
    pub code: String,
    pub lines: LineMap,
    pub imports: Vec<Import>,
    /// It has syntax that only an ES module may have.
    pub is_module: bool,
    pub has_exports: bool,
    /// Those of an ES module, or those that a CommonJS one seems to have.
    pub exports: BTreeSet<String>,
    pub exported_types: Vec<String>,
    /// The specifiers whose exports a CommonJS module passes on.
    pub reexports: Vec<String>,
    /// Those of `SCOPE_NAMES` that an ES module uses and does not declare.
    pub free_names: Vec<&'static str>,
    /// Where in `code` the `import` and `export` statements are.
    pub declarations: Vec<Range<usize>>,
}

/// What a file can use besides the globals. A package's ES modules get the first alone, since they look for the others
/// to tell where they run; and only packages get that one.
const SCOPE_NAMES: [&str; 7] = ["self", "require", "module", "exports", "__dirname", "__filename", decorators::HELPER];

pub fn parse(name: &str, source: &str, is_entry: bool, assigns_fields: bool) -> Result<Parsed, Problem> {
    let is_module = is_entry || matches!(names::extension(name), "mjs" | "mts");
    let kind = if is_module { SourceType::mjs() } else { SourceType::unambiguous() };
    let scope = if is_packaged(name) { &SCOPE_NAMES[..1] } else { &SCOPE_NAMES[1..] };
    let strip = |dialect| {
        let Stripped { code, lines, exported } = typescript::strip(source, dialect, assigns_fields)?;
        let parsed = parse_javascript(code, lines, kind, scope)?;
        let exported_types = exported.into_iter().filter(|name| !parsed.exports.contains(name)).collect();
        Ok(Parsed { exported_types, ..parsed })
    };
    match names::extension(name) {
        "tsx" | "jsx" => strip(SourceType::tsx()),
        _ if names::is_typescript(name) => strip(SourceType::ts()),
        // Source that arrives without a file name of its own may be TypeScript too, and any may have JSX.
        _ => [SourceType::ts(), SourceType::tsx()].into_iter().fold(
            parse_javascript(source.to_owned(), LineMap::identity(source), kind, scope),
            |parsed, dialect| {
                parsed.or_else(|first| {
                    strip(dialect).map_err(|it: Problem| if it.line > first.line { it } else { first })
                })
            },
        ),
    }
}

pub fn syntax_tree<'a>(arena: &'a Allocator, source: &'a str, kind: SourceType) -> Result<ParserReturn<'a>, Problem> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let tree = Parser::new(arena, source, kind).with_options(options).parse();
    Problem::check(&tree.diagnostics, source)?;
    Ok(tree)
}

fn parse_javascript(code: String, lines: LineMap, kind: SourceType, scope: &[&'static str]) -> Result<Parsed, Problem> {
    let arena = Allocator::default();
    let on_own_line = |problem: Problem| Problem { line: lines.original(problem.line, 1), ..problem };
    let mut tree = syntax_tree(&arena, &code, kind).map_err(on_own_line)?;
    let lowering = decorators::lower(&tree.program, &code);
    if !lowering.is_empty() {
        tree = syntax_tree(&arena, arena.alloc_str(&lowering.apply(&code)), kind).map_err(on_own_line)?;
    }
    let (program, record) = (&tree.program, &tree.module_record);
    let (code, starts) = (program.source_text, LineStarts::of(program.source_text));
    let (mut has_exports, mut declarations, mut imports) = (false, Vec::new(), Vec::new());
    let mut import = |specifier: &str, span: Span, usage| {
        let (line, column) = starts.position(span.start);
        imports.push(Import { specifier: specifier.to_owned(), usage, line: lines.original(line, column) });
    };
    for declaration in program.body.iter().filter_map(|statement| statement.as_module_declaration()) {
        let span = declaration.span();
        declarations.push(span.start as usize..span.end as usize);
        if let Some((specifier, uses)) = uses_of(declaration) {
            uses.into_iter().for_each(|usage| import(specifier, span, usage));
        }
        has_exports |= match declaration {
            ModuleDeclaration::ImportDeclaration(_) => false,
            // `export {}` is only TypeScript's way to say that a file is a module.
            ModuleDeclaration::ExportNamedDeclaration(export) => !export.specifiers.is_empty(),
            _ => true,
        };
    }
    for request in &record.dynamic_imports {
        literal(request.module_request.source_text(code))
            .into_iter()
            .for_each(|it| import(it, request.span, Use::Dynamic));
    }
    let CommonJs { calls, exports, reexports, .. } = CommonJs::of(program);
    for call in calls {
        import(&call.specifier, call.span, Use::Require { is_certain: call.is_certain });
    }
    let is_module = program.source_type.is_module();
    let mut free_names: Vec<_> = scope.iter().copied().filter(|name| is_module && code.contains(name)).collect();
    if !free_names.is_empty() {
        let scoping = SemanticBuilder::new().build(program).semantic.into_scoping();
        free_names.retain(|name| scoping.root_unresolved_references().keys().any(|free| free == name));
    }
    let has_default = program.body.iter().filter_map(|it| it.as_module_declaration()).any(|it| it.is_default_export());
    let named = record.exported_bindings.keys().map(ToString::to_string).chain(has_default.then(|| "default".into()));
    let exports = if has_exports { named.collect() } else { exports.into_iter().collect() };
    let (code, exported_types) = (code.to_owned(), Vec::new());
    Ok(Parsed {
        code,
        lines,
        imports,
        is_module,
        has_exports,
        exports,
        exported_types,
        reexports,
        free_names,
        declarations,
    })
}

fn uses_of<'d>(declaration: &'d ModuleDeclaration) -> Option<(&'d str, Vec<Use>)> {
    Some(match declaration {
        ModuleDeclaration::ImportDeclaration(import) => {
            let (mut names, mut uses) = (Vec::new(), Vec::new());
            for specifier in import.specifiers.iter().flatten() {
                match specifier {
                    ImportDeclarationSpecifier::ImportSpecifier(named) => names.push(named.imported.name().to_string()),
                    ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => {}
                    ImportDeclarationSpecifier::ImportNamespaceSpecifier(all) => {
                        uses.push(Use::Namespace(all.span, all.local.name.to_string()));
                    }
                }
            }
            uses.push(Use::Names(names));
            (import.source.value.as_str(), uses)
        }
        ModuleDeclaration::ExportFromDeclaration(export) => {
            let names = export.specifiers.iter().map(|specifier| specifier.local.name().to_string());
            (export.source.value.as_str(), vec![Use::Names(names.collect())])
        }
        ModuleDeclaration::ExportAllDeclaration(export) => {
            let after_keyword = export.span.start + "export".len() as u32;
            let usage = export.exported.as_ref().map_or(Use::Star(export.source.span), |name| {
                Use::Namespace(Span::new(after_keyword, name.span().end), name.to_string())
            });
            (export.source.value.as_str(), vec![usage])
        }
        _ => return None,
    })
}

/// The text of an expression that is one plain string.
fn literal(expression: &str) -> Option<&str> {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    let text = expression.strip_prefix(QUOTES)?.strip_suffix(QUOTES)?;
    (!text.contains(QUOTES) && !text.contains("${")).then_some(text)
}
