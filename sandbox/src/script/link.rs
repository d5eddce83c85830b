//! From a script's files to its units: what each import means, and which files cannot run.

use std::collections::{BTreeMap, BTreeSet};

use oxc_span::Span;
use tabwarden_protocol::{Code, Layout, is_packaged, wire::ScriptError};

use super::{
    API_MODULE, EVERY_NAME, Kind, Script, Target, Unit, clean, names, quoted, resolve,
    syntax::{self, Import, Parsed, Problem, Use},
    unit::kind_of,
};

/// Starts the specifier of an `export *` from a module that is no ES module.
pub const STAR: &str = "tabwarden:star:";

/// The parsed files, before any is changed.
struct Graph<'a> {
    layout: &'a Layout,
    parsed: BTreeMap<&'a str, Parsed>,
    kinds: BTreeMap<&'a str, Kind>,
}

/// What a file's imports come to.
#[derive(Default)]
struct Links {
    changes: Vec<(Span, String)>,
    /// The files that are evaluated before it, in their order.
    needs: Vec<Target>,
    problem: Option<ScriptError>,
    /// That of a `require`, which is the file's only once it runs.
    doubt: Option<ScriptError>,
}

impl Graph<'_> {
    fn resolve(&self, importer: &str, specifier: &str) -> Result<Target, String> {
        resolve(self.layout, importer, specifier, |name| self.kinds.get(name).copied())
    }

    /// The names that a CommonJS module seems to export.
    fn names_of(&self, name: &str) -> BTreeSet<String> {
        let (mut names, mut seen, mut waiting) = (BTreeSet::new(), BTreeSet::new(), vec![name.to_owned()]);
        while let Some(name) = waiting.pop() {
            let Some(parsed) = self.parsed.get(&*name).filter(|_| seen.insert(name.clone())) else { continue };
            names.extend(parsed.exports.iter().cloned());
            waiting.extend(parsed.reexports.iter().filter_map(|it| Some(self.resolve(&name, it).ok()?.name)));
        }
        names
    }

    fn links_of(
        &self,
        importer: &str,
        imports: &[Import],
        script: &mut Script,
        is_api_name: fn(&str) -> bool,
    ) -> Links {
        let mut links = Links::default();
        for import @ Import { specifier, usage, line } in imports {
            let refusal = |message, code| ScriptError { code, ..Problem { message, line: *line }.in_file(importer) };
            let target = match self.resolve(importer, specifier) {
                Ok(target) => target,
                Err(message) => {
                    if import.is_static() {
                        links.problem.get_or_insert(refusal(message, Code::BAD_INPUT));
                    } else if *usage == (Use::Require { is_certain: true }) {
                        links.doubt.get_or_insert(refusal(message, Code::BAD_INPUT));
                    }
                    continue;
                }
            };
            if import.is_static() || *usage == (Use::Require { is_certain: true }) {
                links.needs.push(target.clone());
            }
            let wanted = script.wanted.entry(target.clone()).or_default();
            match usage {
                Use::Names(names) => {
                    if let Some(name) = names.iter().find(|name| specifier == API_MODULE && !is_api_name(name)) {
                        let message =
                            format!("'{API_MODULE}' has no export named {name:.60}; it exports the script's globals");
                        links.problem.get_or_insert(refusal(message, Code::SCRIPT_ERROR));
                    }
                    wanted.extend(names.iter().cloned());
                }
                Use::Require { .. } | Use::Dynamic | Use::Star(_) | Use::Namespace(..) if target.kind.is_module() => {
                    wanted.insert(EVERY_NAME.to_owned());
                }
                Use::Namespace(span, name) => links.changes.push((*span, format!(" {{ __namespace as {name} }}"))),
                Use::Star(span) => {
                    links.changes.push((*span, quoted(&format!("{STAR}{specifier}"))));
                    script.starred.insert(target.clone(), self.names_of(&target.name));
                }
                Use::Dynamic | Use::Require { .. } => {}
            }
        }
        links
    }
}

impl Script {
    /// A file that cannot run is kept, with its problem, so that the files that do not need it can.
    pub fn link(entry: &str, files: &BTreeMap<String, String>, layout: &Layout, is_api_name: fn(&str) -> bool) -> Self {
        let mut script = Self { entry: entry.to_owned(), layout: layout.clone(), ..Self::default() };
        let mut graph = Graph { layout, parsed: BTreeMap::new(), kinds: BTreeMap::new() };
        for (name, source) in files {
            let (source, is_entry) = (clean(source), name == entry);
            let parsed = match names::is_json(name) && !is_entry {
                true => Err(Unit::json(name, &source)),
                false => syntax::parse(name, &source, is_entry, layout.assigns_fields.contains(name))
                    .map_err(|problem| Unit::broken(problem.in_file(name))),
            };
            graph.kinds.insert(name, parsed.as_ref().map_or_else(|unit| unit.kind, |it| kind_of(it, is_entry)));
            match parsed {
                Ok(parsed) => drop(graph.parsed.insert(name, parsed)),
                Err(unit) => drop(script.units.insert(name.clone(), unit)),
            }
        }
        let mut all_links = BTreeMap::new();
        for (name, parsed) in &graph.parsed {
            all_links.insert(*name, graph.links_of(name, &parsed.imports, &mut script, is_api_name));
        }
        let wanted = script.wanted.values().flatten().cloned().collect();
        let (mut needs, mut doubt) = (BTreeMap::new(), None);
        for ((name, parsed), links) in graph.parsed.into_iter().zip(all_links.into_values()) {
            let unit = Unit { problem: links.problem, ..Unit::of(parsed, links.changes, name == entry, &wanted) };
            script.units.insert(name.to_owned(), unit);
            needs.insert(name, links.needs);
            doubt = doubt.or(links.doubt.filter(|_| !is_packaged(name)));
        }
        script.spread_problems(&needs);
        script.find_packages(&needs);
        let own = script.units.iter().filter(|(name, _)| !is_packaged(name)).map(|(_, unit)| unit);
        script.problem = script.units.get(entry).into_iter().chain(own).find_map(|unit| unit.problem.clone()).or(doubt);
        script
    }

    /// Gives each file the problem of any that it needs, so that QuickJS is never asked to link to a broken one.
    fn spread_problems(&mut self, needs: &BTreeMap<&str, Vec<Target>>) {
        let mut importers = BTreeMap::<&str, Vec<&str>>::new();
        for (importer, targets) in needs {
            targets.iter().for_each(|target| importers.entry(&target.name).or_default().push(importer));
        }
        let broken = self.units.iter().filter_map(|(name, unit)| Some((name.clone(), unit.problem.clone()?)));
        let mut waiting: Vec<_> = broken.collect();
        while let Some((name, problem)) = waiting.pop() {
            for importer in importers.remove(&*name).unwrap_or_default() {
                if let Some(unit) = self.units.get_mut(importer).filter(|unit| unit.problem.is_none()) {
                    unit.problem = Some(problem.clone());
                    waiting.push((importer.to_owned(), problem.clone()));
                }
            }
        }
    }

    fn find_packages(&mut self, needs: &BTreeMap<&str, Vec<Target>>) {
        let needs_of = |name: &str| needs.get(name).into_iter().flatten().rev();
        let (mut seen, mut waiting) = (BTreeSet::new(), Vec::from_iter(needs_of(&self.entry)));
        while let Some(target) = waiting.pop() {
            match is_packaged(&target.name) {
                _ if !seen.insert(target) => {}
                true => self.packages.push(target.clone()),
                false => waiting.extend(needs_of(&target.name)),
            }
        }
    }
}
