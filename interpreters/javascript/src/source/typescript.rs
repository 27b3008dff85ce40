//! Removes TypeScript's types, and compiles its enums, namespaces and parameter properties.

use std::path::Path;

use oxc::allocator::Allocator;
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc::semantic::SemanticBuilder;
use oxc::transformer::{TransformOptions, Transformer};

use super::{Form, Source, source_type};
use crate::diagnostic::Diagnostic;

pub fn remove_types(source: &mut Source, form: Form) -> Result<(), Diagnostic> {
    let (allocator, path) = (Allocator::default(), Path::new("script.ts"));
    let mut program = source.parse(&allocator, source_type(true))?;
    let analysed =
        SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(true).build(&program);
    source.first_error(&analysed.diagnostics)?;
    let scoping = analysed.semantic.into_scoping();
    let mut transform = TransformOptions::default();
    // A later cell may use what this one only imports.
    transform.typescript.only_remove_type_imports = form == Form::Cell;
    let transformed =
        Transformer::new(&allocator, path, &transform).build_with_scoping(scoping, &mut program);
    // Its warnings are about what it cannot compile correctly, so they count as errors.
    if let Some(fault) = transformed.diagnostics.into_vec().first() {
        return Err(source.syntax_error(fault));
    }

    let options = CodegenOptions {
        source_map_path: Some(path.into()),
        comments: CommentOptions::disabled(),
        ..CodegenOptions::default()
    };
    let printed = Codegen::new().with_options(options).build(&program);
    let map = printed.map.expect("a source map was asked for");
    let tokens = map.get_tokens().map(|token| {
        ((token.get_dst_line(), token.get_dst_col()), (token.get_src_line(), token.get_src_col()))
    });
    let tokens = tokens.collect();
    drop(map);
    source.reprint(printed.code, tokens);
    Ok(())
}
