//! Class fields under `useDefineForClassFields: false`, where a field's value may use the constructor's parameter
//! properties: `link = this.page.locator('a'); constructor(private page: Page) {}`.

use oxc_ast::ast::{Class, ClassElement, MethodDefinitionKind, Program, PropertyKey, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;

use super::edits::Edits;

/// Makes each such value a function, which the constructor calls once it has set those properties.
pub fn defer_values(program: &Program, source: &str) -> Edits {
    let mut deferrer = Deferrer { source, edits: Edits::default() };
    deferrer.visit_program(program);
    deferrer.edits
}

struct Deferrer<'s> {
    source: &'s str,
    edits: Edits,
}

/// Where the parameter properties have been set, if the class has any.
fn after_parameter_properties(class: &Class) -> Option<u32> {
    let constructor = class.body.body.iter().find_map(|element| match element {
        ClassElement::MethodDefinition(method) if method.kind == MethodDefinitionKind::Constructor => {
            method.value.body.as_ref().zip(Some(&method.value.params))
        }
        _ => None,
    });
    let (body, _) = constructor.filter(|(_, params)| params.items.iter().any(|param| param.has_modifier()))?;
    let is_super_call = |statement: &&Statement| matches!(statement, Statement::ExpressionStatement(it) if it.expression.is_super_call_expression());
    Some(body.statements.iter().find(is_super_call).map_or(body.span.start + 1, |call| call.span().end))
}

impl<'a> Visit<'a> for Deferrer<'_> {
    fn visit_class(&mut self, class: &Class<'a>) {
        if let Some(place) = after_parameter_properties(class) {
            let mut calls = ";".to_owned();
            for (number, element) in class.body.body.iter().enumerate() {
                let ClassElement::PropertyDefinition(field) = element else { continue };
                let is_named =
                    matches!(field.key, PropertyKey::StaticIdentifier(_) | PropertyKey::PrivateIdentifier(_));
                let is_plain = is_named && !field.r#static && field.decorators.is_empty();
                let Some(value) = field.value.as_ref().filter(|_| is_plain) else { continue };
                let name = field.key.span().source_text(self.source);
                self.edits.insert(value.span().start, format!("void 0; #__field{number} = () => this.{name} = "));
                calls += &format!("this.#__field{number}();");
            }
            self.edits.insert(place, calls);
        }
        walk::walk_class(self, class);
    }
}
