//! What the visits to one site have shown.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    time::Duration,
};

use anyhow::Result;
use indexmap::IndexSet;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use tabwarden_protocol::{Code, JobRecord};
use url::Url;

use super::Finding;
use crate::Site;

/// It is reported, and is no fault of the site's.
pub const UNCHECKED: &str = "unchecked";
pub const KINDS: [&str; 8] = [
    "broken-link",
    "broken-anchor",
    "broken-resource",
    "page-error",
    "console-error",
    "redirect-loop",
    "slow-page",
    UNCHECKED,
];

/// What `visit.js` gives.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Visit {
    status: u16,
    /// Set for a page of the site: where the browser ended up.
    url: Option<String>,
    links: Vec<String>,
    anchors: HashSet<String>,
    load_ms: u64,
    has_loaded: bool,
    resources: Vec<(String, String)>,
    denied: Vec<(String, String)>,
    errors: Vec<String>,
    messages: Vec<String>,
    is_followed: bool,
}

pub struct Survey {
    pub label: String,
    slow: Duration,
    /// A page is known by its place in this.
    pages: IndexSet<String>,
    anchors: Vec<HashSet<String>>,
    /// The pages that link to each address, with its fragment.
    links: BTreeMap<String, Vec<usize>>,
    /// What each address turned out to be, by its `identity`.
    outcomes: HashMap<String, Outcome>,
    /// By kind and target: the detail, and the pages.
    faults: BTreeMap<(&'static str, String), (String, BTreeSet<usize>)>,
    /// Each link with a fragment that was tried, and whether the page followed it.
    followed: HashMap<String, bool>,
}

enum Outcome {
    Page(usize),
    There,
    Wrong { kind: &'static str, url: String, detail: String },
}

pub fn bare(url: &str) -> &str {
    url.split('#').next().unwrap_or(url)
}

/// The same for addresses that a crawl visits only once.
fn identity(url: &str) -> String {
    let Ok(url) = Url::parse(bare(url)) else { return url.to_owned() };
    let pairs: BTreeSet<_> = url.query().unwrap_or_default().split('&').collect();
    format!("{}?{}", &url[..url::Position::AfterPath], Vec::from_iter(pairs).join("&").trim_start_matches('&'))
}

impl Survey {
    pub fn new(site: &Site, slow: Duration) -> Self {
        let (pages, anchors, links, outcomes, faults, followed) = Default::default();
        Self { label: site.label.clone(), slow, pages, anchors, links, outcomes, faults, followed }
    }

    /// Its pages, and all addresses that were tried.
    pub fn size(&self) -> (usize, usize) {
        (self.pages.len(), self.outcomes.len())
    }

    pub fn hear(&mut self, url: &str, record: &JobRecord) -> Result<()> {
        let visit: Visit =
            record.result.as_ref().map(|json| serde_json::from_str(json.get())).transpose()?.unwrap_or_default();
        if url.contains('#') {
            self.followed.insert(url.to_owned(), visit.is_followed);
            return Ok(());
        }
        let wrong = |kind, detail: &str| {
            // The line would be one of our own script's, and the advice is for those who write one.
            let detail =
                detail.split(" (visit.js").next().and_then(|detail| detail.split("; if that page is data").next());
            Outcome::Wrong {
                kind,
                url: url.to_owned(),
                detail: detail.unwrap_or_default().trim_start_matches("page.goto: ").to_owned(),
            }
        };
        let outcome = match (&record.error_code, record.error.as_deref().unwrap_or_default()) {
            (Some(_), error) if error.to_lowercase().contains("redirects") => {
                wrong("redirect-loop", "it redirects without end")
            }
            (Some(code), error) if *code == Code::HTTP_ERROR && !error.contains("HTTP 429") => {
                wrong("broken-link", error)
            }
            (Some(code), error)
                if [Code::NAVIGATION_FAILED, Code::FETCH_FAILED, Code::WAIT_TIMEOUT, Code::SYS_TIMEOUT]
                    .contains(code) =>
            {
                wrong("broken-link", error)
            }
            (Some(_), error) => wrong(UNCHECKED, error),
            // It is there, for those who may see it.
            (None, _) if matches!(visit.status, 401 | 407 | 429) => wrong(UNCHECKED, &format!("HTTP {}", visit.status)),
            (None, _) if visit.status >= 400 => wrong("broken-link", &format!("HTTP {}", visit.status)),
            (None, _) => self.add_page(visit).map_or(Outcome::There, Outcome::Page),
        };
        self.outcomes.insert(identity(url), outcome);
        Ok(())
    }

    fn add_page(&mut self, visit: Visit) -> Option<usize> {
        let url = visit.url?;
        let (page, is_new) = self.pages.insert_full(url.clone());
        if !is_new {
            return Some(page);
        }
        self.anchors.push(visit.anchors);
        visit.links.into_iter().for_each(|link| self.links.entry(link).or_default().push(page));
        let mut add = |kind, (target, detail)| {
            self.faults.entry((kind, target)).or_insert((detail, BTreeSet::new())).1.insert(page)
        };
        visit.resources.into_iter().for_each(|fault| _ = add("broken-resource", fault));
        visit.denied.into_iter().for_each(|fault| _ = add(UNCHECKED, fault));
        for (kind, texts, detail) in
            [("page-error", visit.errors, "nothing caught it"), ("console-error", visit.messages, "the page logged it")]
        {
            texts.into_iter().for_each(|text| {
                _ = add(kind, (text.lines().next().unwrap_or_default().to_owned(), format!("{detail}: {text}")))
            });
        }
        if !visit.has_loaded || Duration::from_millis(visit.load_ms) > self.slow {
            let how = if visit.has_loaded { "it took" } else { "it had not loaded after" };
            add(
                "slow-page",
                (url, format!("{how} {:.1} s, and --slow is {:?}", visit.load_ms as f64 / 1000.0, self.slow)),
            );
        }
        Some(page)
    }

    /// The links to the site's pages whose fragment names no element.
    pub fn missing_anchors(&self) -> impl Iterator<Item = &String> {
        self.links.keys().filter(|link| {
            let (Some((_, fragment)), Some(Outcome::Page(page))) =
                (link.split_once('#'), self.outcomes.get(&identity(link)))
            else {
                return false;
            };
            let fragment = fragment.split(":~:").next().unwrap_or_default();
            // Routes of single-page applications, and what every browser takes for the top.
            let names_nothing =
                fragment.is_empty() || fragment.starts_with(['/', '!']) || fragment.eq_ignore_ascii_case("top");
            let is_there = [fragment, &percent_decode_str(fragment).decode_utf8_lossy()]
                .iter()
                .any(|name| self.anchors[*page].contains(*name));
            !names_nothing && !is_there && self.followed.get(*link) != Some(&true)
        })
    }

    pub(super) fn findings(&self, is_stopped: bool) -> Vec<Finding> {
        let unreached =
            if is_stopped { "the check was stopped before it" } else { "it is past --max-jobs or --max-depth" };
        let mut faults = self.faults.clone();
        for outcome in self.outcomes.values() {
            if let Outcome::Wrong { kind, url, detail } = outcome {
                faults.entry((kind, url.clone())).or_default().0.clone_from(detail);
            }
        }
        for (link, pages) in &self.links {
            let (key, detail) = match self.outcomes.get(&identity(link)) {
                Some(Outcome::Wrong { kind, url, detail }) => ((*kind, url.clone()), &**detail),
                None => ((UNCHECKED, bare(link).to_owned()), unreached),
                Some(_) => continue,
            };
            faults.entry(key).or_insert((detail.to_owned(), BTreeSet::new())).1.extend(pages);
        }
        for link in self.missing_anchors() {
            let (kind, detail) = match is_stopped && !self.followed.contains_key(link) {
                true => (UNCHECKED, unreached),
                false => ("broken-anchor", "no element has that id or name"),
            };
            faults.insert((kind, link.clone()), (detail.into(), self.links[link].iter().copied().collect()));
        }
        let finding = |((kind, target), (detail, pages)): (_, (_, BTreeSet<usize>))| {
            let pages =
                BTreeSet::from_iter(pages.into_iter().map(|page| self.pages[page].clone())).into_iter().collect();
            Finding { kind, target, pages, detail, site: self.label.clone() }
        };
        let mut findings: Vec<_> = faults.into_iter().map(finding).collect();
        findings.sort_by_key(|finding| KINDS.iter().position(|kind| *kind == finding.kind));
        findings
    }
}
