//! TypeScript to JavaScript. Types are removed, not checked.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_codegen::{Codegen, CodegenOptions};
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;
use oxc_transformer::{TransformOptions, Transformer};

use super::{
    lines::{LineMap, Mapping},
    syntax::{Problem, syntax_tree},
};

pub fn strip(source: &str) -> Result<(String, LineMap), Problem> {
    // oxc wants a name for its source map, of which only the positions are kept.
    let path = Path::new("script.ts");
    let arena = Allocator::default();
    let mut program = syntax_tree(&arena, source, SourceType::ts())?.program;
    let scoping = SemanticBuilder::new().with_enum_eval(true).build(&program).semantic.into_scoping();
    let transformed =
        Transformer::new(&arena, path, &TransformOptions::default()).build_with_scoping(scoping, &mut program);
    Problem::check(&transformed.diagnostics, source)?;
    let options = CodegenOptions { source_map_path: Some(path.into()), ..CodegenOptions::default() };
    let printed = Codegen::new().with_options(options).build(&program);
    let mappings = printed.map.iter().flat_map(|map| map.get_tokens()).map(|token| Mapping {
        line: token.get_dst_line() as usize + 1,
        column: token.get_dst_col() as usize + 1,
        original_line: token.get_src_line() as usize + 1,
    });
    let lines = LineMap::new(source, mappings.collect());
    Ok((printed.code, lines))
}
