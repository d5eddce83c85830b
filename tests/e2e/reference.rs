//! The files that are made from the syscall table. `UPDATE_REFERENCE=1 cargo test --workspace reference` rewrites them.

use std::{env, fs, path::Path};

use tabwarden_browser::CDP_ALLOW_LIST;
use tabwarden_config::Limits;
use tabwarden_protocol::{
    Code,
    syscall::{Audience, Param, Spec, Syscall},
};

use crate::harness::Case;

fn read(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

#[track_caller]
fn assert_current(name: &str, content: &str) {
    if env::var_os("UPDATE_REFERENCE").is_some() {
        fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(name), content).unwrap();
    }
    assert!(read(name) == content, "{name} is stale; run this test with UPDATE_REFERENCE=1");
}

fn calls() -> impl Iterator<Item = &'static Spec> {
    Syscall::specs().filter(|spec| spec.audience == Audience::Script)
}

fn field(param: &Param) -> String {
    format!("{}{}", param.script_name(), if param.required { "" } else { "?" })
}

fn method(spec: &Spec, indent: &str) -> String {
    let name = spec.name.rsplit('.').next().unwrap();
    let optional = if spec.params.iter().any(|param| param.required) { "" } else { "?" };
    let mut text = format!("{indent}/** {} */\n{indent}{name}(params{optional}: {{\n", spec.doc);
    for param in spec.params {
        if !param.doc.is_empty() {
            text += &format!("{indent}  /** {} */\n", param.doc);
        }
        text += &format!("{indent}  {}: {};\n", field(param), param.kind);
    }
    text + &format!("{indent}  timeoutMs?: number;\n{indent}}}): Promise<{}>;\n", spec.result)
}

#[test]
fn the_declarations_of_sys_are_current() {
    let (tabs, others): (Vec<_>, Vec<_>) = calls().partition(|spec| spec.name.starts_with("tabs."));
    assert!(others.iter().all(|spec| !spec.name.contains('.')), "a new group of calls needs its own member below");
    let methods = |specs: Vec<&Spec>, indent| specs.iter().map(|spec| method(spec, indent)).collect::<String>();
    let declarations = format!(
        "// Generated from the syscall table.\n\n\
         /** The supervisor's calls. Without `tabId`, a call works on the job's own tab. */\n\
         declare var sys: tabwarden.Sys;\n\n\
         declare namespace tabwarden {{\n  interface Sys {{\n    \
         /** Describes every call, at once. */\n    \
         help(): {{ abi: string; note: string; ops: Record<string, string>; walls: string[] }};\n\
         {}    tabs: {{\n{}    }};\n  }}\n}}\n",
        methods(others, "    "),
        methods(tabs, "      "),
    );
    assert_current("types/sys.d.ts", &declarations);
}

fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    let rule = format!("{}|\n", "|---".repeat(N));
    [line(head.map(String::from)), rule].into_iter().chain(rows.into_iter().map(line)).collect()
}

fn section(spec: &Spec) -> String {
    let row = |param: &Param| [format!("`{}`", field(param)), format!("`{}`", param.kind), param.doc.to_owned()];
    let mut text = format!("### `sys.{}`\n\n{} Gives `{}`.\n", spec.name, spec.doc, spec.result);
    match spec.params {
        [] => {}
        [only] if only.doc.is_empty() => text += &format!("It takes `{}`.\n", field(only)),
        params => text += &format!("\n{}", table(["Parameter", "Type", "Meaning"], params.iter().map(row))),
    }
    text
}

/// Puts `content` in place of what stands between the page's two marks for `name`.
fn fill(page: &str, name: &str, content: &str) -> String {
    let mark = format!("<!-- generated: {name} -->\n");
    let (before, rest) = page.split_once(&mark).unwrap();
    let (_, after) = rest.split_once("<!-- end -->").unwrap();
    format!("{before}{mark}\n{content}\n<!-- end -->{after}")
}

#[test]
fn the_reference_page_is_current() {
    let methods =
        CDP_ALLOW_LIST.iter().map(|(domain, names)| [format!("`{domain}`"), format!("`{}`", names.join("`, `"))]);
    let limits =
        Limits::ALL.iter().map(|(name, doc, default)| [format!("`{name}`"), default.to_string(), doc.to_string()]);
    let codes = Code::ALL.iter().map(|(name, doc)| [format!("`{name}`"), doc.to_string()]);
    let parts = [
        ("calls", calls().map(section).collect::<Vec<_>>().join("\n")),
        ("results", format!("```ts\n{}```\n", read("types/sys-results.d.ts"))),
        ("allow-list", table(["Domain", "Methods"], methods)),
        ("limits", table(["Limit", "Default", "What it bounds"], limits)),
        ("codes", table(["Code", "Meaning"], codes)),
    ];
    let page = parts.iter().fold(read("docs/syscalls.md"), |page, (name, content)| fill(&page, name, content));
    assert_current("docs/syscalls.md", &page);
}

#[test]
fn the_types_command_prints_every_part_in_one_file() {
    let printed = Case::new().cli(&["types"]).expect_code(0).stdout;
    let index = read("types/tabwarden.d.ts");
    let parts: Vec<_> = index.lines().filter_map(|line| line.split_once("path=\"")?.1.split('"').next()).collect();
    assert!(!parts.is_empty() && !printed.contains("<reference path"));
    for part in parts {
        assert!(printed.contains(&read(&format!("types/{part}"))), "{part} is missing");
    }
}
