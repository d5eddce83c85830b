//! TypeScript and JSX to JavaScript. Types are removed, not checked.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_codegen::{Codegen, CodegenOptions};
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;
use oxc_transformer::{TransformOptions, Transformer};

use super::{
    fields,
    lines::{LineMap, Mapping},
    syntax::{Problem, syntax_tree},
};

pub struct Stripped {
    pub code: String,
    pub lines: LineMap,
    /// All that the source exported, its types too.
    pub exported: Vec<String>,
}

pub fn strip(source: &str, kind: SourceType, assigns_fields: bool) -> Result<Stripped, Problem> {
    // oxc wants a name for its source map, of which only the positions are kept.
    let path = Path::new("script.ts");
    let (arena, kind) = (Allocator::default(), kind.with_module(true));
    let mut tree = syntax_tree(&arena, source, kind)?;
    let mut options = TransformOptions::default();
    options.jsx.import_source = Some("playwright".to_owned());
    if assigns_fields {
        options.typescript.remove_class_fields_without_initializer = true;
        options.assumptions.set_public_class_fields = true;
        let edits = fields::defer_values(&tree.program, source);
        if !edits.is_empty() {
            tree = syntax_tree(&arena, arena.alloc_str(&edits.apply(source)), kind)?;
        }
    }
    let exported = tree.module_record.exported_bindings.keys().map(ToString::to_string).collect();
    let mut program = tree.program;
    let scoping = SemanticBuilder::new().with_enum_eval(true).build(&program).semantic.into_scoping();
    let transformed = Transformer::new(&arena, path, &options).build_with_scoping(scoping, &mut program);
    Problem::check(&transformed.diagnostics, source)?;
    let options = CodegenOptions { source_map_path: Some(path.into()), ..CodegenOptions::default() };
    let printed = Codegen::new().with_options(options).build(&program);
    let mappings = printed.map.iter().flat_map(|map| map.get_tokens()).map(|token| Mapping {
        line: token.get_dst_line() as usize + 1,
        column: token.get_dst_col() as usize + 1,
        original_line: token.get_src_line() as usize + 1,
    });
    let lines = LineMap::new(source, mappings.collect());
    Ok(Stripped { code: printed.code, lines, exported })
}
