//! Standard decorators and `accessor`, which QuickJS lacks, as calls of `js/core/decorators.js`.
//!
//! A decorated class is wrapped in a function that holds its record, `__class`. Each decorator stays where it was, as
//! the computed name of a method that is later removed, so that it is evaluated in its turn and on its own line.

use oxc_ast::ast::{
    Class, ClassElement, Declaration, ExportDeclaration, ExportDefaultDeclaration, ExportDefaultDeclarationKind,
    Expression, MethodDefinitionKind, Program, PropertyKey,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::edits::{Edits, quoted};

/// The name by which lowered code calls for a record.
pub const HELPER: &str = "__decorating";

pub fn lower(program: &Program, source: &str) -> Edits {
    let mut lowerer = Lowerer { source, edits: Edits::default(), export: None };
    lowerer.visit_program(program);
    lowerer.edits
}

struct Lowerer<'s> {
    source: &'s str,
    edits: Edits,
    /// Where the statement that exports the next class begins, and whether as the default.
    export: Option<(u32, bool)>,
}

fn decorators_of<'e, 'a>(element: &'e ClassElement<'a>) -> &'e [oxc_ast::ast::Decorator<'a>] {
    match element {
        ClassElement::MethodDefinition(method) => &method.decorators,
        ClassElement::PropertyDefinition(field) => &field.decorators,
        ClassElement::AccessorProperty(accessor) => &accessor.decorators,
        ClassElement::StaticBlock(_) | ClassElement::TSIndexSignature(_) => &[],
    }
}

fn needs_record(element: &ClassElement) -> bool {
    !decorators_of(element).is_empty() || matches!(element, ClassElement::AccessorProperty(_))
}

impl Lowerer<'_> {
    /// Replaces all that precedes the word `class`, and gives what must follow the class.
    fn open(&mut self, class: &Class, export: Option<(u32, bool)>) -> String {
        let starts = class.decorators.iter().map(|it| it.span.start).chain(export.map(|(start, _)| start));
        let start = starts.fold(class.span.start, u32::min);
        let last = class.decorators.last().map_or(start, |it| it.span.end);
        let keyword = last + self.source[last as usize..].find("class").unwrap_or(0) as u32;
        let name = class.id.as_ref().map(|id| id.name.as_str()).filter(|_| class.is_declaration());
        let (before, after) = match (name, export) {
            (Some(name), Some((_, true))) => (format!("let {name} = "), format!("; export {{ {name} as default }};")),
            (Some(name), Some(_)) => (format!("export let {name} = "), ";".to_owned()),
            (Some(name), None) => (format!("let {name} = "), ";".to_owned()),
            (None, Some(_)) => ("export default ".to_owned(), ";".to_owned()),
            (None, None) => Default::default(),
        };
        let own: Vec<_> = class.decorators.iter().map(|it| it.expression.span().source_text(self.source)).collect();
        let opening = format!("{before}(((__class = {HELPER}([{}])) => __class.finish(", own.join(", "));
        self.edits.replace(Span::new(start, keyword), opening);
        format!("))()){after}")
    }

    fn member(&mut self, number: usize, element: &ClassElement, key: &PropertyKey) {
        let is_static = element.r#static();
        let (kind, value) = match element {
            ClassElement::MethodDefinition(method) if method.kind == MethodDefinitionKind::Get => ("getter", None),
            ClassElement::MethodDefinition(method) if method.kind == MethodDefinitionKind::Set => ("setter", None),
            ClassElement::PropertyDefinition(field) => ("field", Some(field.value.as_ref())),
            ClassElement::AccessorProperty(accessor) => ("accessor", Some(accessor.value.as_ref())),
            _ => ("method", None),
        };
        let written = key.span().source_text(self.source);
        let name = match key {
            _ if element.computed() => "undefined".to_owned(),
            PropertyKey::StaticIdentifier(_) | PropertyKey::PrivateIdentifier(_) => quoted(written),
            _ => written.to_owned(),
        };
        let described = format!("{number}, '{kind}', {name}, {is_static}, {}", key.is_private_identifier());
        self.edits.insert(element.span().start, format!("static [__class.member({described})]() {{}} "));
        for decorator in decorators_of(element) {
            let at = Span::new(decorator.span.start, decorator.expression.span().start);
            self.edits.replace(at, format!("static [__class.add({number}, "));
            self.edits.replace(Span::new(decorator.expression.span().end, decorator.span.end), ")]() {} ");
        }
        let mut end = key.span().end;
        if element.computed() {
            end += self.source[end as usize..].find(']').unwrap_or(0) as u32 + 1;
        }
        if kind == "accessor" {
            let start = decorators_of(element).last().map_or(element.span().start, |it| it.span.end);
            let (place, hidden) = (if is_static { "static " } else { "" }, format!("#__accessor{number}"));
            let [first, again] = match element.computed() {
                true => [format!("[__class.key({number}, {written})]"), format!("[__class.key({number})]")],
                false => [written.to_owned(), written.to_owned()],
            };
            let pair = format!(
                "{place}get {first}() {{ return this.{hidden}; }} {place}set {again}(it) {{ this.{hidden} = it; }}"
            );
            self.edits.replace(Span::new(start, end), format!(" {pair} {place}{hidden}"));
        } else if element.computed() {
            self.edits.replace(key.span(), format!("__class.key({number}, {written})"));
        }
        if let Some(value) = value {
            self.initialize(number, value, end, is_static);
        }
    }

    /// `end` is that of the field's name.
    fn initialize(&mut self, number: usize, value: Option<&Expression>, end: u32, is_static: bool) {
        let place = if is_static { "static " } else { "" };
        let close = format!("); {place}#__ready{number} = __class.ready({number}, this);");
        match value.map(GetSpan::span) {
            Some(span) => {
                self.edits.insert(span.start, format!("__class.value({number}, this, "));
                self.edits.insert(span.end, close);
            }
            None => self.edits.insert(end, format!(" = __class.value({number}, this{close}")),
        }
    }
}

impl<'a> Visit<'a> for Lowerer<'_> {
    fn visit_export_declaration(&mut self, it: &ExportDeclaration<'a>) {
        self.export = matches!(it.declaration, Declaration::ClassDeclaration(_)).then_some((it.span.start, false));
        walk::walk_export_declaration(self, it);
    }

    fn visit_export_default_declaration(&mut self, it: &ExportDefaultDeclaration<'a>) {
        let is_class = matches!(it.declaration, ExportDefaultDeclarationKind::ClassDeclaration(_));
        self.export = is_class.then_some((it.span.start, true));
        walk::walk_export_default_declaration(self, it);
    }

    fn visit_class(&mut self, class: &Class<'a>) {
        let export = self.export.take();
        if class.decorators.is_empty() && !class.body.body.iter().any(needs_record) {
            return walk::walk_class(self, class);
        }
        let closing = self.open(class, export);
        self.edits
            .insert(class.body.span.start + 1, "static { __class.apply(this); } #__begun = __class.begin(this); ");
        for (number, element) in class.body.body.iter().enumerate() {
            // Inner classes first, so that they are closed before the value that holds them is.
            self.visit_class_element(element);
            if let Some(key) = element.property_key().filter(|_| needs_record(element)) {
                self.member(number, element, key);
            }
        }
        self.edits.insert(class.span.end, closing);
    }
}
