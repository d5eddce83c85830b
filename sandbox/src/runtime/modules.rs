//! Where modules come from, and who may import which.

use rquickjs::{
    CatchResultExt, Ctx, Exception, Function, Module, Object, Result, Value,
    context::EvalOptions,
    loader::{ImportAttributes, Loader, Resolver},
    module::{Declarations, Exports, ModuleDef},
};

use super::{State, generated, wrappers::Wrapper};
use crate::{
    node,
    runtime::native,
    script::{Kind, SCOPE, STAR, Script, Unit, names},
    web,
};

/// Starts the name of each of our own modules. No path that a script imports can have the double slash.
pub const INTERNAL: &str = "tabwarden://";

/// Under this specifier our own code imports the user's entry file.
const ENTRY: &str = "user:entry";

/// Each file under `js/`, by its path there.
const EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

type Install = for<'js> fn(&Object<'js>) -> Result<()>;

/// Modules whose default export is an object of Rust functions.
const NATIVE: &[(&str, Install)] = &[
    ("core/native.js", native::install),
    ("web/native-url.js", web::url::install),
    ("web/native-text.js", web::text::install),
    ("web/native-dom.js", web::dom::install),
    ("intl/native.js", web::intl::install),
    ("node/native.js", node::install),
    ("test/native-pictures.js", web::pictures::install),
];

fn find<T: Copy>(table: &[(&str, T)], path: &str) -> Option<T> {
    table.iter().find(|(name, _)| *name == path).map(|(_, value)| *value)
}

/// The exports of one of our own modules, which is evaluated first if need be.
pub fn require<'js>(ctx: &Ctx<'js>, path: &str) -> Result<Object<'js>> {
    exports_of(ctx, &format!("{INTERNAL}{path}"))
}

/// The exports of an ES module, which is evaluated first if need be.
pub fn exports_of<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Object<'js>> {
    let (module, evaluated) = declare(ctx, name)?.eval()?;
    match evaluated.result::<Value>() {
        Some(Err(error)) => {
            // Whoever required it gets the error, so nothing has been left unhandled.
            let thrown = ctx.catch();
            State::of(ctx).forget_rejections(&thrown);
            Err(if error.is_exception() { ctx.throw(thrown) } else { error })
        }
        Some(Ok(_)) => module.namespace(),
        None => Err(Exception::throw_message(ctx, &format!("{name} has a top-level await, so use import() for it"))),
    }
}

/// Runs non-strict code, whose name decides what it may import.
pub fn evaluate<'js>(ctx: &Ctx<'js>, source: String, name: &str) -> Result<Value<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(name.to_owned());
    ctx.eval_with_options(source, options)
}

fn unit_of<'s>(ctx: &Ctx, script: &'s Script, name: &str) -> Result<&'s Unit> {
    script.unit(name).ok_or_else(|| Exception::throw_message(ctx, &format!("there is no module {name}")))
}

/// The function that a CommonJS file is.
pub fn factory<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Function<'js>> {
    let state = State::of(ctx);
    if let Some(factory) = state.factories.borrow().get(name) {
        return Ok(factory.clone());
    }
    let unit = unit_of(ctx, &state.engine.script, name)?;
    let code = unit.problem.as_ref().map_or_else(|| unit.code.clone(), |problem| unit.throwing(problem));
    let factory: Function = evaluate(ctx, code, name)?.get()?;
    state.factories.borrow_mut().insert(name.to_owned(), factory.clone());
    Ok(factory)
}

/// Makes an ES module, and all that it imports, known to this runtime.
pub fn declare<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Module<'js>> {
    let state = State::of(ctx);
    if let Some(module) = state.modules.borrow().get(name) {
        return Ok(module.clone());
    }
    let module = match name.strip_prefix(INTERNAL) {
        Some(path) => compile_own(ctx, &state, name, path)?,
        None => compile(ctx, &state, name)?,
    };
    state.modules.borrow_mut().insert(name.to_owned(), module.clone());
    Ok(module)
}

fn compile_own<'js>(ctx: &Ctx<'js>, State { engine, .. }: &State, name: &str, path: &str) -> Result<Module<'js>> {
    if find(NATIVE, path).is_some() {
        return Module::declare_def::<Native, _>(ctx.clone(), name);
    }
    let source = (find(EMBEDDED, path).map(str::to_owned))
        .or_else(|| Some(Wrapper::at(path)?.source(&engine.script)))
        .or_else(|| generated::source(path, engine));
    let source = source.ok_or_else(|| Exception::throw_message(ctx, &format!("there is no module {name}")))?;
    Module::declare(ctx.clone(), name, source)
}

/// A file that cannot be compiled becomes a module that throws. If a load failed, QuickJS would free the modules
/// that were waiting for it, which others may by then refer to.
fn compile<'js>(ctx: &Ctx<'js>, State { engine, .. }: &State, name: &str) -> Result<Module<'js>> {
    let unit = unit_of(ctx, &engine.script, name)?;
    let compiled = unit.problem.clone().map_or_else(
        || Module::declare(ctx.clone(), name, unit.code.clone()).catch(ctx).map_err(|it| engine.syntax_error(name, it)),
        Err,
    );
    let module = compiled.or_else(|problem| Module::declare(ctx.clone(), name, unit.throwing(&problem)))?;
    if unit.code.contains("import.meta") {
        let describe: Function = require(ctx, "core/meta.js")?.get("describe")?;
        describe.call::<_, ()>((module.meta()?, name))?;
    }
    Ok(module)
}

pub struct Modules;

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let state = State::of(ctx);
        let script = &state.engine.script;
        let resolve =
            |specifier| script.resolve(importer, specifier).map_err(|why| Exception::throw_message(ctx, &why));
        Ok(match importer.strip_prefix(INTERNAL) {
            Some(_) if specifier == ENTRY => script.entry.clone(),
            Some(_) if specifier.starts_with(INTERNAL) => specifier.to_owned(),
            Some(path) => format!("{INTERNAL}{}", names::join(path, specifier)),
            None if specifier == SCOPE => Wrapper::Scope(importer.to_owned()).name(),
            None if let Some(starred) = specifier.strip_prefix(STAR) => Wrapper::Star(resolve(starred)?).name(),
            None => match resolve(specifier)? {
                target if target.kind == Kind::Module => target.name,
                target if target.kind == Kind::Own => format!("{INTERNAL}{}", target.name),
                target => {
                    Wrapper::Named { target, is_whole: matches!(names::extension(importer), "mjs" | "mts") }.name()
                }
            },
        })
    }
}

impl Loader for Modules {
    fn load<'js>(&mut self, ctx: &Ctx<'js>, name: &str, _: Option<ImportAttributes<'js>>) -> Result<Module<'js>> {
        declare(ctx, name)
    }
}

struct Native;

impl ModuleDef for Native {
    fn declare(declarations: &Declarations) -> Result<()> {
        declarations.declare("default").map(drop)
    }

    fn evaluate<'js>(ctx: &Ctx<'js>, exports: &Exports<'js>) -> Result<()> {
        let name: String = exports.module().name()?;
        let functions = Object::new(ctx.clone())?;
        find(NATIVE, name.trim_start_matches(INTERNAL)).map(|install| install(&functions)).transpose()?;
        exports.export("default", functions).map(drop)
    }
}
