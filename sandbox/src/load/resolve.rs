//! Which file on the disk a specifier means, as Node and TypeScript have it.

use std::path::{Path, PathBuf};

use oxc_resolver::{ResolveError, ResolveOptions, TsconfigDiscovery};
use tabwarden_protocol::wire::ImportRequest;

use crate::script::names::{self, CODE_EXTENSIONS, COMPILED_FROM};

/// An import of one is for a bundler, and does nothing in a test.
const STYLE_SHEETS: [&str; 5] = ["css", "less", "sass", "scss", "styl"];

pub struct Resolver {
    /// For `import`, then for `require`. Of each, the second takes a package's build for Node.
    by_kind: [[oxc_resolver::Resolver; 2]; 2],
    without_tsconfig: oxc_resolver::Resolver,
}

fn options(conditions: &[&str]) -> ResolveOptions {
    let texts = |all: &[&str]| all.iter().map(|text| (*text).to_owned()).collect::<Vec<_>>();
    let dotted = |ending: &&str| format!(".{ending}");
    ResolveOptions {
        tsconfig: Some(TsconfigDiscovery::Auto),
        condition_names: texts(conditions),
        alias_fields: vec![texts(&["browser"])],
        main_fields: texts(&["browser", "main", "module"]),
        extensions: CODE_EXTENSIONS.iter().chain(&["json"]).map(dotted).collect(),
        extension_alias: (COMPILED_FROM.iter())
            .map(|(ending, sources)| (dotted(ending), [ending].into_iter().chain(*sources).map(dotted).collect()))
            .collect(),
        node_path: false,
        ..ResolveOptions::default()
    }
}

impl Resolver {
    pub fn new() -> Self {
        let without_tsconfig = oxc_resolver::Resolver::new(ResolveOptions {
            tsconfig: None,
            ..options(&["worker", "browser", "import", "require"])
        });
        let with = |conditions: &[&str]| without_tsconfig.clone_with_options(options(conditions));
        let of_kind = |kind| [with(&["worker", "browser", kind]), with(&["node", "import", "require"])];
        Self { by_kind: ["import", "require"].map(of_kind), without_tsconfig }
    }

    /// `None` if there is nothing to run.
    pub fn resolve(&self, importer: &Path, request: &ImportRequest) -> Result<Option<PathBuf>, String> {
        let ImportRequest { specifier, is_required } = request;
        if STYLE_SHEETS.contains(&names::extension(specifier)) && specifier.contains('/') {
            return Ok(None);
        }
        let [preferred, other] = &self.by_kind[usize::from(*is_required)];
        let found = match preferred.resolve_file(importer, specifier) {
            Err(ResolveError::PackagePathNotExported { .. } | ResolveError::PackageImportNotDefined(..)) => {
                other.resolve_file(importer, specifier)
            }
            // A fault in a tsconfig.json matters only to the imports that need it.
            Err(error) if preferred.find_tsconfig(importer).is_err() => {
                self.without_tsconfig.resolve_file(importer, specifier).map_err(|_| error)
            }
            found => found,
        };
        match found {
            Ok(found) => Ok(Some(found.into_path_buf())),
            Err(ResolveError::Ignored(_)) => Ok(None),
            Err(ResolveError::NotFound(_) | ResolveError::ExtensionAlias(..)) => Err(not_found(specifier).to_owned()),
            Err(error) => Err(error.to_string()),
        }
    }

    /// Whether TypeScript would compile this file's class fields to assignments in the constructor.
    pub fn assigns_fields(&self, file: &Path) -> bool {
        let Ok(Some(tsconfig)) = self.by_kind[0][0].find_tsconfig(file) else { return false };
        let options = &tsconfig.compiler_options;
        let is_old = |target: &String| {
            let year = target.to_ascii_lowercase().strip_prefix("es").and_then(|year| year.parse::<u32>().ok());
            year.is_some_and(|year| year < 2022)
        };
        options
            .use_define_for_class_fields
            .map_or_else(|| options.target.as_ref().is_some_and(is_old), |defines| !defines)
    }
}

fn not_found(specifier: &str) -> &'static str {
    if names::is_relative(specifier) || specifier.starts_with('/') {
        "there is no such .js, .ts or .json file"
    } else {
        "no package or tsconfig.json path has that name; if it is an npm package, install it"
    }
}
