//! What a real parser can say of a file: its syntax errors, its imports and whether it exports anything.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use oxc_allocator::Allocator;
use oxc_ast::ast::{CallExpression, ImportDeclarationSpecifier, ModuleDeclaration};
use oxc_ast_visit::{Visit, walk};
use oxc_diagnostics::Diagnostics;
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_span::{GetSpan, SourceType, Span};
use tabwarden_protocol::{Code, wire::ScriptError};

use super::{
    EVERY_NAME,
    lines::{LineMap, LineStarts},
    typescript,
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

pub struct Import {
    pub specifier: String,
    pub names: Vec<String>,
    pub line: usize,
    pub dynamic: bool,
}

pub struct Parsed {
    /// JavaScript.
    pub code: String,
    pub lines: LineMap,
    pub imports: Vec<Import>,
    pub has_exports: bool,
    /// What it names in calls of `require`. These are among `imports` too.
    pub required: BTreeSet<String>,
    /// Where in `code` the `import` and `export` statements are.
    pub declarations: Vec<Range<usize>>,
}

pub fn parse(source: &str, is_typescript: bool) -> Result<Parsed, Problem> {
    let as_typescript = || typescript::strip(source).and_then(|(code, lines)| parse_javascript(code, lines));
    if is_typescript {
        return as_typescript();
    }
    // Source that arrives without a file name of its own may be TypeScript too.
    parse_javascript(source.to_owned(), LineMap::identity(source))
        .or_else(|problem| as_typescript().map_err(|typed| if typed.line > problem.line { typed } else { problem }))
}

pub fn syntax_tree<'a>(arena: &'a Allocator, source: &'a str, kind: SourceType) -> Result<ParserReturn<'a>, Problem> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let tree = Parser::new(arena, source, kind.with_module(true)).with_options(options).parse();
    Problem::check(&tree.diagnostics, source)?;
    Ok(tree)
}

fn parse_javascript(code: String, lines: LineMap) -> Result<Parsed, Problem> {
    let arena = Allocator::default();
    let tree = syntax_tree(&arena, &code, SourceType::mjs())
        .map_err(|problem| Problem { line: lines.original(problem.line, 1), ..problem })?;
    let (mut has_exports, mut declarations, mut names) = (false, Vec::new(), HashMap::new());
    for declaration in tree.program.body.iter().filter_map(|statement| statement.as_module_declaration()) {
        let span = declaration.span();
        declarations.push(span.start as usize..span.end as usize);
        has_exports |= match declaration {
            ModuleDeclaration::ImportDeclaration(import) => {
                names.insert(span, import.specifiers.iter().flatten().map(imported_name).collect());
                false
            }
            // `export {}` is only TypeScript's way to say that a file is a module.
            ModuleDeclaration::ExportNamedDeclaration(export) => !export.specifiers.is_empty(),
            _ => true,
        };
    }
    let starts = LineStarts::of(&code);
    let mut import = |specifier: &str, span: Span, dynamic| {
        let (line, column) = starts.position(span.start);
        let names = names.remove(&span).unwrap_or_else(|| vec![EVERY_NAME.to_owned()]);
        Import { specifier: specifier.to_owned(), names, line: lines.original(line, column), dynamic }
    };
    let mut imports = Vec::new();
    for (specifier, requests) in tree.module_record.requested_modules.iter() {
        imports.extend(requests.iter().map(|request| import(specifier, request.statement_span, false)));
    }
    for request in &tree.module_record.dynamic_imports {
        imports.extend(literal(request.module_request.source_text(&code)).map(|it| import(it, request.span, true)));
    }
    let mut requires = Requires::default();
    requires.visit_program(&tree.program);
    imports.extend(requires.0.iter().map(|(specifier, span)| import(specifier, *span, false)));
    imports.sort_by_key(|import| import.line);
    let required = requires.0.into_iter().map(|(specifier, _)| specifier).collect();
    Ok(Parsed { code, lines, imports, has_exports, required, declarations })
}

#[derive(Default)]
struct Requires(Vec<(String, Span)>);

impl<'a> Visit<'a> for Requires {
    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        self.0.extend(call.common_js_require().map(|specifier| (specifier.value.to_string(), call.span)));
        walk::walk_call_expression(self, call);
    }
}

fn imported_name(specifier: &ImportDeclarationSpecifier) -> String {
    match specifier {
        ImportDeclarationSpecifier::ImportSpecifier(named) => named.imported.name().to_string(),
        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => "default".to_owned(),
        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => EVERY_NAME.to_owned(),
    }
}

/// The text of an expression that is one plain string.
fn literal(expression: &str) -> Option<&str> {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    let text = expression.strip_prefix(QUOTES)?.strip_suffix(QUOTES)?;
    (!text.contains(QUOTES) && !text.contains("${")).then_some(text)
}

/// `code` with `statements` blanked so that nothing else moves, and those statements.
pub fn lift_out(code: &str, statements: &[Range<usize>]) -> (String, String) {
    let (mut rest, mut lifted) = (String::with_capacity(code.len()), String::new());
    for range in statements {
        let statement = &code[range.clone()];
        rest += &code[rest.len()..range.start];
        // The semicolon keeps apart the statements on either side.
        rest.push(';');
        rest.extend(statement.bytes().skip(1).map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        lifted.extend(["\n", statement]);
    }
    rest += &code[rest.len()..];
    (rest, lifted)
}
