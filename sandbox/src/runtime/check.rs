//! Compiling the user's own files, each alone, for the errors that only QuickJS finds.

use rquickjs::{
    CatchResultExt, CaughtError, Context, Ctx, Module, Result,
    loader::{ImportAttributes, Loader, Resolver},
};
use tabwarden_protocol::{Code, is_packaged, wire::ScriptError};

use super::{Engine, instance::new_runtime, modules, state::Failure};
use crate::script::Kind;

impl Engine {
    pub fn check(&self) -> std::result::Result<(), ScriptError> {
        if let Some(problem) = &self.script.problem {
            return Err(problem.clone());
        }
        let context = new_runtime(self).and_then(|(runtime, _)| {
            runtime.set_loader(Nothing, Nothing);
            Context::full(&runtime)
        });
        context.map_err(|error| self.syntax_error(&self.script.entry, CaughtError::Error(error)))?.with(|ctx| {
            self.script.units().filter(|(name, _)| !is_packaged(name)).try_for_each(|(name, unit)| {
                let compiled = match unit.kind {
                    Kind::Json => Ok(()),
                    Kind::CommonJs => modules::evaluate(&ctx, unit.code.clone(), name).map(drop),
                    _ => Module::declare(ctx.clone(), name, unit.code.clone()).map(drop),
                };
                compiled.catch(&ctx).map_err(|error| self.syntax_error(name, error))
            })
        })
    }

    pub(super) fn syntax_error(&self, name: &str, error: CaughtError) -> ScriptError {
        let (message, site) = match error {
            CaughtError::Exception(error) => (
                format!("SyntaxError: {}", error.message().unwrap_or_default()),
                error.stack().and_then(|stack| self.locate(&stack)),
            ),
            other => (other.to_string(), None),
        };
        Failure { code: Code::SCRIPT_ERROR, message, site: site.or_else(|| Some(name.to_owned())) }.into()
    }
}

/// Gives an empty module for every import.
struct Nothing;

impl Resolver for Nothing {
    fn resolve<'js>(&mut self, _: &Ctx<'js>, _: &str, _: &str, _: Option<ImportAttributes<'js>>) -> Result<String> {
        Ok(modules::INTERNAL.to_owned())
    }
}

impl Loader for Nothing {
    fn load<'js>(&mut self, ctx: &Ctx<'js>, name: &str, _: Option<ImportAttributes<'js>>) -> Result<Module<'js>> {
        Module::declare(ctx.clone(), name, "")
    }
}
