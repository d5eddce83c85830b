//! The forms that a script may take, its imports, and the lines of its errors.

use super::*;

fn run_files(files: &[(&str, &str)]) -> ScriptRun {
    Host::files(files).begin().end()
}

#[test]
fn every_form_gives_its_result() {
    for (source, result) in [
        ("return await 1", json!(1)),
        ("return", Value::Null),
        ("1 + 1", json!({})),
        ("function main() { return 1 }", json!({})),
        ("return 1 // ends in a comment", json!(1)),
        ("#!/usr/bin/env tabwarden\r\nreturn 1\r\n", json!(1)),
        ("module.exports = async () => 1", json!(1)),
        ("exports.default = () => 1; exports.main = () => 2", json!(1)),
        ("exports.main = () => 2", json!(2)),
        ("module.exports = { rows: 3 }", json!({ "rows": 3 })),
        ("const module = 1, input = 2, page = 3; return module + input + page", json!(6)),
        ("const one = await 1; export default async () => one", json!(1)),
        ("export function main() { return 2 }", json!(2)),
        ("export default [1]", json!([1])),
        ("export const rows = 3", json!({ "rows": 3 })),
        ("import { secrets as given } from 'tabwarden'; return given.TOKEN", json!("s3")),
        ("return 'import a from \"b\"; export default c; let d: number'.length", json!(50)),
        ("const n: number = 1; return n", json!(1)),
        ("return (function () { return this })() === undefined", json!(true)),
    ] {
        assert_eq!(run(source).value(), result, "{source}");
    }
}

#[test]
fn typescript_runs_with_its_enums_namespaces_and_parameter_properties() {
    let source = "import type { Unused } from './absent';
        import { Shape, double } from './lib';
        enum Size { Small = 1, Large }
        namespace Rates { export const tax = 10 }
        abstract class Base<T> { constructor(protected readonly value: T) {} }
        class Box extends Base<number> implements Shape { area(): number { return double(this.value!) } }
        const sizes = [Size.Large, Size[1]] as const satisfies readonly unknown[];
        return [<number>new Box(2).area(), Rates.tax, ...sizes];";
    let lib = "export interface Shape { area(): number }\nexport const double = (n: number) => n * 2;";
    assert_eq!(run_files(&[("job.ts", source), ("lib.ts", lib)]).value(), json!([4, 10, 2, "Small"]));
}

#[test]
fn imports_reach_modules_common_js_json_and_cycles() {
    let entry = "import rows from './rows.json' with { type: 'json' };
        import old, { named } from './old.cjs';
        import { even } from './lib/even.js';
        return [rows, old.named, named, even(4), (await import('./lib')).late];";
    let files = [
        ("job.js", entry),
        ("rows.json", "[1]"),
        ("old.cjs", "exports.named = 'n'"),
        ("lib/even.ts", "import { odd } from './odd'; export const even = (n: number) => !n || odd(n - 1);"),
        ("lib/odd.js", "import { even } from '../lib/even'; export const odd = n => !!n && even(n - 1);"),
        ("lib/index.js", "export const late = await 'late';"),
    ];
    assert_eq!(run_files(&files).value(), json!([[1], "n", "n", true, "late"]));
}

#[test]
fn an_error_names_the_line_that_the_user_wrote() {
    let types = "interface Row {\n  name: string;\n}\n\n// A comment.\ntype Rows = Row[];\n\n";
    let thrower = format!("{types}export function read(rows: Rows) {{\n\n  return rows[0]\n    .name;\n}}");
    let caller = "import { read } from './lib/read';\nreturn read([]);";
    run_files(&[("job.js", caller), ("lib/read.ts", &thrower)]).fails(Code::SCRIPT_ERROR, &["lib/read.ts:1"]);
    for (tail, site) in [
        ("await sleep(1);\n\nthrow new Error('here');", "here (job.ts:10)"),
        ("enum A { B }\nexport default (): void => {\n  throw new Error('here');\n};", "here (job.ts:10)"),
        ("const text: string = 'é🙂'; throw new Error('here');", "here (job.ts:8)"),
    ] {
        run_files(&[("job.ts", &format!("{types}{tail}"))]).fails(Code::SCRIPT_ERROR, &[site]);
    }
    run("import {\n  sleep,\n} from 'tabwarden';\nnull.x").fails(Code::SCRIPT_ERROR, &["(job.js:4)"]);
}

#[test]
fn what_cannot_run_is_refused_by_the_check_with_its_line() {
    for (name, source, parts) in [
        ("job.js", "1;\nconst = 2", &["SyntaxError", "job.js:2"][..]),
        ("job.js", "if (1) {\n2;", &["SyntaxError", "job.js:2"]),
        ("job.js", "let a;\nlet a;", &["SyntaxError", "job.js:2"]),
        ("job.ts", "type A = 1;\n\nlet a: = 2", &["SyntaxError", "job.ts:3"]),
        ("job.js", "import { browser } from 'tabwarden'", &["no export named browser"]),
    ] {
        assert_error(&Host::files(&[(name, source)]).check().unwrap_err(), Code::SCRIPT_ERROR, parts);
    }
    assert_error(&Host::script(" \n").check().unwrap_err(), Code::BAD_INPUT, &["job.js is empty"]);
    let missing = Host::script("\nimport './lib/a.js'").check().unwrap_err();
    assert_error(&missing, Code::BAD_INPUT, &["lib/a.js", "job.js:2"]);
    let unexported = [("job.js", "import { b } from './a.js'; return b"), ("a.js", "export const a = 1")];
    run_files(&unexported).fails(Code::SCRIPT_ERROR, &["'b'", "a.js"]);
}

#[test]
fn the_built_in_modules_make_tables() {
    expressions(
        "import { escapeCsv, rowsToCsv } from 'pawwork:stdlib/csv';
         import { htmlDocument, tableHtml } from 'browserbot:stdlib/html';
         import { groupBy, select, sortBy } from 'pawwork:stdlib/table';
         import * as runtime from 'pawwork:stdlib/runtime';
         const rows = [{ name: 'a,\"b\"', n: 2 }, { name: '<i>', tags: [1] }, { name: 'c', n: 10 }]",
        &[
            ("rowsToCsv(rows)", json!("name,n,tags\n\"a,\"\"b\"\"\",2,\n<i>,,[1]\nc,10,")),
            ("[escapeCsv(null), escapeCsv('a\\nb')]", json!(["", "\"a\nb\""])),
            (
                "tableHtml(rows.slice(1, 2), ['name'])",
                json!("<table><thead><tr><th>name</th></tr></thead><tbody><tr><td>&lt;i&gt;</td></tr></tbody></table>"),
            ),
            ("htmlDocument({ title: '</title>', styles: '</style>' }).match(/<\\/(title|style)>/g).length", json!(2)),
            ("select(sortBy(rows, 'n', 'desc'), ['n'])", json!([{ "n": 10 }, { "n": 2 }, {}])),
            ("Object.keys(groupBy(rows, row => row.n > 1))", json!(["true", "false"])),
            ("runtime.fs === fs && runtime.sys === sys", json!(true)),
        ],
    );
}

#[test]
fn a_script_that_passes_a_limit_ends_alone() {
    let small = Limits { heap_bytes: 8 << 20, result_bytes: 4096, console_bytes: 100, ..Limits::default() };
    let hoard = "const all = []; for (;;) try { all.push('x'.repeat(1e5) + all.length) } catch {}";
    Host::limited(hoard, small.clone()).begin().end().fails(Code::MEMORY_LIMIT, &["heap_bytes"]);
    Host::limited("return 'x'.repeat(5000)", small.clone()).begin().end().fails(Code::TOO_LARGE, &["result_bytes"]);
    run("const deep = () => deep() + 1;\ndeep()").fails(Code::SCRIPT_ERROR, &["stack", "job.js:1"]);
    assert_eq!(run("const deep = n => n && deep(n - 1) + 1; return deep(1500)").value(), 1500);

    let mut talker = Host::limited("for (let n = 0; n < 1e4; n++) console.log('0123456789'); return 1", small);
    assert_eq!(talker.begin().end().value(), 1);
    assert!(talker.console.len() < 20 && talker.console.last().unwrap().1.contains("console_bytes"));
}

#[test]
fn a_job_timeout_says_what_the_script_was_doing() {
    Host::script("\nawait sleep(9000)").start(json!({}), 50).end().fails(Code::JOB_TIMEOUT, &["sleep", "job.js:2"]);
    Host::script("for (;;) try { for (;;); } finally { continue }")
        .start(json!({}), 50)
        .end()
        .fails(Code::JOB_TIMEOUT, &[]);
}
