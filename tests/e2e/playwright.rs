//! One project of specs under `@playwright/test` and under tabwarden. Both must give each test the verdict that its
//! title has in brackets, or else pass it.

use std::{collections::BTreeMap, fs, net::TcpListener, path::Path, process::Command};

use serde_json::Value;

use crate::harness::{Case, Running};

const TOP: &str = env!("CARGO_MANIFEST_DIR");

fn copy(from: &Path, case: &Case, to: &str) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let name = format!("{to}{}", entry.file_name().display());
        match entry.file_type().unwrap().is_dir() {
            true => copy(&entry.path(), case, &format!("{name}/")),
            false => drop(case.file(&name, fs::read(entry.path()).unwrap())),
        }
    }
}

/// Each test's status and its errors, by its titles.
fn collect(suite: &Value, above: &str, verdicts: &mut BTreeMap<String, (String, String)>) {
    let list = |name: &str| suite[name].as_array().into_iter().flatten();
    let titled = |part: &Value| format!("{above}/{}", part["title"].as_str().unwrap());
    for (spec, test) in
        list("specs").flat_map(|spec| spec["tests"].as_array().unwrap().iter().map(move |it| (spec, it)))
    {
        let errors = test["results"].as_array().unwrap().iter().map(|result| result["errors"].to_string()).collect();
        verdicts.insert(titled(spec), (test["status"].as_str().unwrap().to_owned(), errors));
    }
    list("suites").for_each(|inner| collect(inner, &titled(inner), verdicts));
}

fn statuses(is_playwright: bool, projects: &[&str]) -> BTreeMap<String, String> {
    let case = Case::new();
    copy(&Path::new(TOP).join("tests/e2e/playwright"), &case, "");
    std::os::unix::fs::symlink(Path::new(TOP).join("node_modules"), case.path("node_modules")).unwrap();
    let arguments = Vec::from_iter(["test"].into_iter().chain(projects.iter().flat_map(|name| ["--project", name])));
    let mut command = case.command(&[&arguments[..], &["--trust", "--only"]].concat());
    if is_playwright {
        command = Command::new("node");
        command.arg("node_modules/@playwright/test/cli.js").args(arguments).current_dir(case.path(""));
        command
            .env("TMPDIR", case.path("tmp"))
            .stdout(std::process::Stdio::piped())
            .stderr(std::process::Stdio::piped());
    }
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let chromium = tabwarden_browser::locate(None, false).unwrap().path;
    command.env("PORT", port.to_string()).env("REPORT", "report.json").env("CHROMIUM", chromium);
    let finished = Running::spawn(&mut command).finish().expect_code(1);
    assert!(case.path("report.json").exists(), "{}{}", finished.stdout, finished.stderr);

    let mut verdicts = BTreeMap::new();
    collect(&serde_json::from_str(&case.read("report.json")).unwrap(), "", &mut verdicts);
    let marks = [("[fails]", "unexpected"), ("[flaky]", "flaky"), ("[skipped]", "skipped"), ("", "expected")];
    let claimed = |title: &str| marks.iter().find(|(mark, _)| title.ends_with(mark)).unwrap().1;
    let wrong = Vec::from_iter(verdicts.iter().filter(|(title, (status, _))| status != claimed(title)));
    assert!(wrong.is_empty(), "under {}: {wrong:#?}", if is_playwright { "Playwright" } else { "tabwarden" });
    verdicts.into_iter().map(|(title, (status, _))| (title, status)).collect()
}

fn compare(projects: &[&str], least: usize) {
    let ours = statuses(false, projects);
    assert!(ours.len() >= least, "{ours:#?}");
    assert_eq!(ours, statuses(true, projects));
}

#[test]
fn the_runner_gives_playwrights_verdicts() {
    compare(&["runner", "blocked"], 35);
}

#[test]
fn pages_and_contexts_give_playwrights_verdicts() {
    compare(&["page"], 25);
}
