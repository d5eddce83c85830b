//! `tabwarden check`: crawling a site in the browser, and reporting each distinct fault once.

mod survey;

use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;
use tabwarden_jobs::{RunKind, RunSpec};
use tabwarden_protocol::{JobRecord, Program};

use self::survey::{KINDS, NO_ROBOTS_STATUS, Survey, UNCHECKED};
use crate::{
    Reports, Site, TestEnv, Verdict,
    report::{Case, Grid, Problem, Status, indented, with_pages},
};

pub const USUAL_SLOW: Duration = Duration::from_secs(5);
const SHOWN_PAGES: usize = 3;

pub struct AuditOptions {
    pub sites: Vec<Site>,
    /// What the address of a page to crawl starts with. The default is the folder of the site's own.
    pub scope: Option<String>,
    /// A page that takes longer to load is a finding.
    pub slow: Duration,
    pub reports: Reports,
}

#[derive(Serialize)]
struct Finding {
    kind: &'static str,
    target: String,
    pages: Vec<String>,
    detail: String,
    site: String,
}

pub async fn audit(env: &TestEnv, options: &AuditOptions) -> Result<Verdict> {
    let (began, started) = (Instant::now(), humantime::format_rfc3339_millis(SystemTime::now()).to_string());
    let mut settings = env.settings.clone();
    let is_signed_in = settings.profile.is_some() || settings.setup.is_some();
    // It only reads, whatever its pages send by themselves.
    settings.retry_writes = Some(true);
    // Unless a setup script can sign in again, a page that wants a sign-in is a finding like any other.
    settings.accept_status.extend([NO_ROBOTS_STATUS].into_iter().chain(settings.setup.is_none().then_some(401)));
    let program = || Program::script("visit.js", include_str!("../../js/visit.js"));
    let spec = || RunSpec { kind: RunKind::Check, ..RunSpec::new(program(), settings.clone()) };
    let start = |site: &Site| survey::bare(site.url.as_str()).to_owned();
    let seed = |site: &Site| {
        let scope = options.scope.clone().or_else(|| site.url.join(".").ok().map(Into::into));
        json!({ "url": start(site), "site": start(site), "scope": scope })
    };
    let mut surveys: IndexMap<_, _> =
        options.sites.iter().map(|site| (start(site), Survey::new(site, options.slow, is_signed_in))).collect();
    let seeds: Vec<_> = options.sites.iter().map(seed).collect();
    env.run(spec(), "check", &seeds, async |record, _| hear(&mut surveys, &record)).await?;

    surveys.values_mut().for_each(|survey| survey.forget_links(|link| settings.excludes(link)));

    // A page's script may know a fragment that none of its elements has, so each is tried before it is blamed.
    let doubted = surveys.iter().flat_map(|(site, survey)| {
        survey.missing_anchors().map(move |url| json!({ "url": url, "site": site, "isAnchor": true }))
    });
    let doubted: Vec<_> = doubted.collect();
    if !doubted.is_empty() && !env.is_stopped() {
        let mut spec = spec();
        spec.settings.max_jobs = None;
        env.run(spec, "check anchors", &doubted, async |record, _| hear(&mut surveys, &record)).await?;
    }

    let (mut findings, mut cases, is_stopped) = (Vec::new(), Vec::new(), env.is_stopped());
    for (start, survey) in &surveys {
        let own = survey.findings(is_stopped);
        cases.extend(KINDS.map(|kind| case_of(kind, (start, survey), &own, is_stopped)));
        findings.extend(own);
    }
    // All that a stopped check did not reach would bury what it found.
    for finding in findings.iter().filter(|finding| !is_stopped || finding.kind != UNCHECKED) {
        let details = indented(&with_pages(&finding.detail, &finding.pages, SHOWN_PAGES), 4);
        env.print(&format!("{}  {}\n{details}", finding.kind, finding.target));
    }
    let unchecked = findings.iter().filter(|finding| finding.kind == UNCHECKED).count();
    let (pages, addresses) = surveys.values().map(Survey::size).fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
    let (faults, time) = (findings.len() - unchecked, format!("{:.1} s", began.elapsed().as_secs_f64()));
    env.print(&format!(
        "Findings: {faults}. Pages: {pages}. Addresses tried: {addresses}. Unchecked: {unchecked}. ({time})"
    ));
    if is_stopped {
        env.say("Stopped early: the links that were not reached count as unchecked.");
    }
    let unseen: Vec<_> = surveys.iter().filter(|(start, survey)| survey.is_unseen(start)).collect();
    for (start, _) in &unseen {
        env.say(&format!("The check fails, since its first page could not be checked: {start}"));
    }
    let totals = [("Findings", faults), ("Pages", pages), ("Addresses", addresses), ("Unchecked", unchecked)];
    let totals = totals.map(|(name, count)| (name, count.to_string())).into_iter().chain([("Time", time)]).collect();
    let cut_short = is_stopped.then(|| "Stopped early".to_owned());
    env.traces_stored().await;
    options.reports.write(
        &Grid { title: "Site check", heading: "Kind", started, cut_short, totals, cases },
        &findings,
        &env.settings.data_dir(),
        env.console.say,
    )?;
    let first = findings.iter().find(|finding| finding.kind != UNCHECKED || faults == 0 && !unseen.is_empty());
    let first = first.map(|it| format!("; {} {}: {}", it.kind, it.target, it.detail)).unwrap_or_default();
    Ok(Verdict {
        is_well: faults == 0 && unseen.is_empty(),
        summary: format!("findings: {faults}, pages: {pages}{first}"),
        counts: json!({ "findings": faults, "pages": pages, "addresses": addresses, "unchecked": unchecked }),
    })
}

fn hear(surveys: &mut IndexMap<String, Survey>, record: &JobRecord) -> Result<()> {
    let text = |name: &str| record.input.get(name).and_then(|value| value.as_str()).unwrap_or_default();
    surveys.get_mut(text("site")).map_or(Ok(()), |survey| survey.hear(text("url"), record))
}

fn case_of(kind: &'static str, (start, survey): (&str, &Survey), findings: &[Finding], is_stopped: bool) -> Case {
    let problem = |finding: &Finding| Problem {
        title: finding.target.clone(),
        text: finding.detail.clone(),
        pages: finding.pages.clone(),
        ..Problem::default()
    };
    let problems: Vec<_> = findings.iter().filter(|finding| finding.kind == kind).map(problem).collect();
    let (status, label, reason) = match problems.len() {
        0 if survey.size().0 == 0 || survey.is_unseen(start) => {
            (Status::Skipped, "not checked".to_owned(), Some("its first page was not reached"))
        }
        0 if is_stopped => (Status::Skipped, "none so far".to_owned(), None),
        0 => (Status::Passed, "none".to_owned(), None),
        count if kind == UNCHECKED && !survey.is_unseen(start) => (Status::Skipped, count.to_string(), None),
        count => (Status::Failed, count.to_string(), None),
    };
    Case {
        suite: String::new(),
        name: kind.into(),
        line: None,
        site: survey.label.clone(),
        address: Some(start.to_owned()),
        reason: reason.map(Into::into),
        status,
        label,
        duration: Duration::ZERO,
        problems,
    }
}
