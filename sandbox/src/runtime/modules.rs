//! Where modules come from, who may import which, and their bytecode.

use std::rc::Rc;

use rquickjs::{
    Ctx, Exception, Module, Object, Result, Value, WriteOptions,
    loader::{ImportAttributes, Loader, Resolver},
    module::{Declarations, Exports, ModuleDef},
};

use super::{State, generated, native};
use crate::{
    script::{API_MODULE, EVERY_NAME, names},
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
    ("test/native-pictures.js", web::pictures::install),
];

/// What spec files import, and the module that stands in for each.
const FOR_TESTS: &[(&str, &str)] = &[
    ("@playwright/test", "test/api.js"),
    ("playwright/test", "test/api.js"),
    ("tabwarden/test-runner", "test/main.js"),
    ("path", "test/path.js"),
    ("dotenv", "test/dotenv.js"),
    ("dotenv/config", "test/dotenv.js"),
];

fn find<T: Copy>(table: &[(&str, T)], path: &str) -> Option<T> {
    table.iter().find(|(name, _)| *name == path).map(|(_, value)| *value)
}

/// The path of the module that scripts know as `specifier`.
fn built_in(specifier: &str) -> std::result::Result<String, String> {
    if specifier == API_MODULE {
        return Ok("core/api.js".into());
    }
    if let Some(path) = find(FOR_TESTS, specifier.trim_start_matches("node:")) {
        return Ok(path.into());
    }
    let library = ["pawwork:", "browserbot:"].iter().find_map(|prefix| specifier.strip_prefix(prefix));
    let path = library.filter(|path| path.starts_with("stdlib/")).map(|path| format!("{path}.js"));
    path.filter(|path| find(EMBEDDED, path).is_some()).ok_or_else(|| {
        format!(
            "cannot import '{specifier:.200}': there is no npm or Node here; a script imports its own files \
             ('./name.js'), '{API_MODULE}', '@playwright/test', 'path' and 'pawwork:stdlib/' csv, html, table and runtime"
        )
    })
}

pub fn check_built_in(specifier: &str, names: &[String]) -> std::result::Result<(), String> {
    built_in(specifier)?;
    let unknown = |name: &&String| *name != EVERY_NAME && generated::api_names().all(|known| known != *name);
    match names.iter().find(unknown).filter(|_| specifier == API_MODULE) {
        Some(name) => Err(format!("'{API_MODULE}' has no export named {name:.60}; it exports the script's globals")),
        None => Ok(()),
    }
}

/// The exports of one of our own modules, which is evaluated first if need be.
pub fn require<'js>(ctx: &Ctx<'js>, path: &str) -> Result<Object<'js>> {
    let (module, evaluated) = declare(ctx, &format!("{INTERNAL}{path}"))?.eval()?;
    evaluated.result::<Value>().transpose()?;
    module.namespace()
}

/// Makes a module, and all that it imports, known to this runtime.
pub fn declare<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Module<'js>> {
    let state = State::of(ctx);
    if let Some(module) = state.modules.borrow().get(name) {
        return Ok(module.clone());
    }
    let cached = state.engine.bytecode.borrow().get(name).cloned();
    let module = match cached {
        // SAFETY: this QuickJS wrote the bytes, and the engine that holds them outlives the runtime.
        Some(bytecode) => unsafe { Module::load(ctx.clone(), &bytecode)? },
        None => compile(ctx, &state, name)?,
    };
    state.modules.borrow_mut().insert(name.to_owned(), module.clone());
    Ok(module)
}

fn compile<'js>(ctx: &Ctx<'js>, state: &State, name: &str) -> Result<Module<'js>> {
    let engine = &state.engine;
    let source = match name.strip_prefix(INTERNAL) {
        Some(path) if find(NATIVE, path).is_some() => return Module::declare_def::<Native, _>(ctx.clone(), name),
        Some(path) => find(EMBEDDED, path).map(str::to_owned).or_else(|| generated::source(path, engine)),
        None => engine.script.code(name).map(str::to_owned),
    };
    let source = source.ok_or_else(|| Exception::throw_message(ctx, &format!("there is no module {name}")))?;
    let module = Module::declare(ctx.clone(), name, source)?;
    if !name.starts_with(INTERNAL) {
        engine.bytecode.borrow_mut().insert(name.to_owned(), Rc::from(module.write(WriteOptions::default())?));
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
        let resolved = match importer.strip_prefix(INTERNAL) {
            Some(_) if specifier == ENTRY => Ok(script.entry.clone()),
            Some(path) => Ok(format!("{INTERNAL}{}", names::join(path, specifier))),
            None if names::is_relative(specifier) => script.resolve(importer, specifier).ok_or_else(|| {
                format!(
                    "cannot import '{specifier:.200}': it is not among the script's files, which are those in its \
                     folders that an import names with a plain string"
                )
            }),
            None => built_in(specifier).map(|path| format!("{INTERNAL}{path}")),
        };
        resolved.map_err(|message| Exception::throw_message(ctx, &message))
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
