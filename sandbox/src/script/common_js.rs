//! What a file does with `require` and `exports`, as far as its syntax tells.

use oxc_ast::{
    AstKind,
    ast::{Argument, AssignmentExpression, CallExpression, Expression, ObjectPropertyKind, Program},
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::Span;

#[derive(Default)]
pub struct CommonJs {
    pub calls: Vec<RequireCall>,
    pub exports: Vec<String>,
    /// The specifiers whose exports it passes on.
    pub reexports: Vec<String>,
    /// How many functions, conditions and `try` blocks the visitor is in.
    depth: usize,
}

pub struct RequireCall {
    pub specifier: String,
    pub span: Span,
    /// It runs whenever the file does, and nothing there catches its error.
    pub is_certain: bool,
}

impl CommonJs {
    pub fn of(program: &Program) -> Self {
        let mut found = Self::default();
        found.visit_program(program);
        found
    }

    fn pass_on(&mut self, value: Option<&Expression>) {
        if let Some(Expression::CallExpression(call)) = value {
            self.reexports.extend(call.common_js_require().map(|specifier| specifier.value.to_string()));
        }
    }
}

fn is_exports(value: &Expression) -> bool {
    value.is_specific_id("exports") || value.is_specific_member_access("module", "exports")
}

fn is_conditional(kind: AstKind) -> bool {
    use AstKind::*;
    matches!(
        kind,
        Function(_)
            | ArrowFunctionExpression(_)
            | TryStatement(_)
            | IfStatement(_)
            | SwitchStatement(_)
            | ConditionalExpression(_)
            | LogicalExpression(_)
    )
}

impl<'a> Visit<'a> for CommonJs {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        self.depth += usize::from(is_conditional(kind));
    }

    fn leave_node(&mut self, kind: AstKind<'a>) {
        self.depth -= usize::from(is_conditional(kind));
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let argument = |at: usize| call.arguments.get(at).and_then(Argument::as_expression);
        let text = |at| match argument(at)? {
            Expression::StringLiteral(text) => Some(text.value.to_string()),
            Expression::TemplateLiteral(text) => text.single_quasi().map(|text| text.to_string()),
            _ => None,
        };
        let is_require = call.callee.is_specific_id("require");
        if is_require || call.callee.is_specific_member_access("require", "resolve") {
            let is_certain = is_require && self.depth == 0;
            self.calls.extend(text(0).map(|specifier| RequireCall { specifier, span: call.span, is_certain }));
        } else if argument(0).is_some_and(is_exports) {
            // `Object.defineProperty(exports, 'name', …)`
            self.exports.extend(text(1));
        } else if argument(1).is_some_and(is_exports) {
            // `__exportStar(require('name'), exports)`
            self.pass_on(argument(0));
        }
        walk::walk_call_expression(self, call);
    }

    fn visit_assignment_expression(&mut self, it: &AssignmentExpression<'a>) {
        match it.left.as_member_expression() {
            Some(member) if is_exports(member.object()) => {
                self.exports.extend(member.static_property_name().map(|name| name.to_string()));
            }
            Some(member) if member.is_specific_member_access("module", "exports") => match &it.right {
                Expression::ObjectExpression(object) => {
                    for property in &object.properties {
                        match property {
                            ObjectPropertyKind::ObjectProperty(it) => {
                                self.exports.extend(it.key.static_name().map(|name| name.to_string()));
                            }
                            ObjectPropertyKind::SpreadProperty(spread) => self.pass_on(Some(&spread.argument)),
                        }
                    }
                }
                other => self.pass_on(Some(other)),
            },
            _ => {}
        }
        walk::walk_assignment_expression(self, it);
    }
}
