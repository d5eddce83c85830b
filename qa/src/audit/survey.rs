//! What the visits to one site have shown.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    time::Duration,
};

use anyhow::Result;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use tabwarden_protocol::{Code, JobRecord, Reason, page_identity, route_of, sign_in};
use url::Url;

use super::Finding;
use crate::Site;

/// It is reported, and is no fault of the site's.
pub const UNCHECKED: &str = "unchecked";
const SIGNED_OUT: &str = "signed-out";
/// What some sites answer to any robot.
pub const NO_ROBOTS_STATUS: u16 = 999;
pub const KINDS: [&str; 9] = [
    "broken-link",
    "broken-anchor",
    "broken-resource",
    "page-error",
    "console-error",
    "redirect-loop",
    "slow-page",
    SIGNED_OUT,
    UNCHECKED,
];

/// What `visit.js` gives.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Visit {
    status: u16,
    reason: Option<Reason>,
    /// Why it is broken, though its status is good.
    broken: Option<String>,
    /// Set for a page of the site: where the browser ended up.
    url: Option<String>,
    links: Vec<String>,
    malformed: Vec<String>,
    sign_outs: Vec<String>,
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
    /// The check was given a sign-in.
    is_signed_in: bool,
    /// Addresses by their `identity`. A page is known by its place in this.
    pages: IndexMap<String, String>,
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

/// Without its anchor. The route of a single-page application stays.
pub fn bare(url: &str) -> &str {
    let has_route = Url::parse(url).is_ok_and(|url| route_of(&url).is_some());
    if has_route { url } else { url.split('#').next().unwrap_or(url) }
}

/// The same for addresses that a crawl visits only once.
fn identity(url: &str) -> String {
    Url::parse(url).map_or_else(|_| url.to_owned(), |url| page_identity(&url))
}

/// The kind and the detail of what is wrong with a job that failed.
fn failure_of(code: &Code, record: &JobRecord) -> (&'static str, String) {
    const BROKEN: [Code; 4] = [Code::NAVIGATION_FAILED, Code::FETCH_FAILED, Code::WAIT_TIMEOUT, Code::SYS_TIMEOUT];
    if let Some(status) = record.http_status.filter(|_| *code == Code::HTTP_ERROR) {
        return (kind_of_status(status), format!("HTTP {status}"));
    }
    // The line would be one of our own script's.
    let error = record.error.as_deref().and_then(|error| error.split(" (visit.js").next()).unwrap_or_default();
    let is_broken = BROKEN.contains(code) || *code == Code::HTTP_ERROR;
    (if is_broken { "broken-link" } else { UNCHECKED }, error.trim_start_matches("page.goto: ").to_owned())
}

fn kind_of_status(status: u16) -> &'static str {
    // It is there, for those who may see it.
    if matches!(status, 401 | 407 | 429 | NO_ROBOTS_STATUS) { UNCHECKED } else { "broken-link" }
}

impl Survey {
    pub fn new(site: &Site, slow: Duration, is_signed_in: bool) -> Self {
        let (pages, anchors, links, outcomes, faults, followed) = Default::default();
        Self { label: site.label.clone(), slow, is_signed_in, pages, anchors, links, outcomes, faults, followed }
    }

    /// Whether the address with which it began could not be checked, so that nothing was.
    pub fn is_unseen(&self, start: &str) -> bool {
        matches!(self.outcomes.get(&identity(start)), Some(Outcome::There | Outcome::Wrong { kind: UNCHECKED, .. }))
    }

    /// Its pages, and all addresses that were tried.
    pub fn size(&self) -> (usize, usize) {
        (self.pages.len(), self.outcomes.len())
    }

    pub fn hear(&mut self, url: &str, record: &JobRecord) -> Result<()> {
        let visit: Visit =
            record.result.as_ref().map(|json| serde_json::from_str(json.get())).transpose()?.unwrap_or_default();
        if record.input.contains_key("isAnchor") {
            self.followed.insert(url.to_owned(), visit.is_followed);
            return Ok(());
        }
        let wrong = |(kind, detail)| Outcome::Wrong { kind, url: url.to_owned(), detail };
        let text = |name: &str| record.input.get(name).and_then(|value| value.as_str());
        let is_own = text("scope").is_some_and(|scope| url.starts_with(scope));
        let sign_in_page = record.final_url.as_ref().filter(|led_to| {
            let urls = Url::parse(url).ok().zip(Url::parse(led_to).ok());
            urls.is_some_and(|(asked, led_to)| sign_in::is_redirect_to_it(&asked, &led_to))
        });
        let wants_sign_in =
            sign_in_page.is_some() || visit.status == 401 || record.error_code == Some(Code::LOGIN_REQUIRED);
        let refusal =
            || sign_in_page.map_or("HTTP 401".to_owned(), |page| format!("it leads to the sign-in page {page}"));
        let outcome = match (&record.error_code, visit.reason) {
            _ if wants_sign_in && is_own && self.is_signed_in => {
                wrong((SIGNED_OUT, format!("{}; the check's sign-in is lost, or does not reach this page", refusal())))
            }
            (Some(code), _) => wrong(failure_of(code, record)),
            (None, Some(Reason::RedirectLoop)) => wrong(("redirect-loop", "it redirects without end".into())),
            _ if visit.status >= 400 => wrong((kind_of_status(visit.status), format!("HTTP {}", visit.status))),
            (None, Some(_)) => wrong((UNCHECKED, "only a browser can make a TLS connection to it".into())),
            _ if let Some(why) = &visit.broken => wrong(("broken-link", why.clone())),
            _ if wants_sign_in => {
                self.add_page(visit);
                wrong((UNCHECKED, refusal()))
            }
            _ => self.add_page(visit).map_or(Outcome::There, Outcome::Page),
        };
        self.outcomes.insert(identity(url), outcome);
        Ok(())
    }

    fn add_page(&mut self, visit: Visit) -> Option<usize> {
        let url = visit.url?;
        if let Some(page) = self.pages.get_index_of(&identity(&url)) {
            return Some(page);
        }
        let (page, _) = self.pages.insert_full(identity(&url), url.clone());
        self.anchors.push(visit.anchors);
        visit.links.into_iter().for_each(|link| self.links.entry(link).or_default().push(page));
        let mut add = |kind, (target, detail)| {
            self.faults.entry((kind, target)).or_insert((detail, BTreeSet::new())).1.insert(page)
        };
        visit.resources.into_iter().for_each(|fault| _ = add("broken-resource", fault));
        for (kind, targets, detail) in [
            ("broken-link", visit.malformed, "it is not a well-formed address"),
            (UNCHECKED, visit.sign_outs, "it looks like a sign-out link, which is never followed"),
        ] {
            targets.into_iter().for_each(|target| _ = add(kind, (target, detail.to_owned())));
        }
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

    pub fn forget_links(&mut self, is_meant: impl Fn(&str) -> bool) {
        self.links.retain(|link, _| !is_meant(link));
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
            // Routes of single-page applications, the usual links to nowhere, and what browsers take for the top.
            let names_nothing = ["", "0"].contains(&fragment)
                || fragment.starts_with(['/', '!'])
                || fragment.eq_ignore_ascii_case("top");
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tabwarden_protocol::json::to_json;

    use super::*;

    const HOME: &str = "https://a.test/";

    /// `visits` are what `visit.js` gave for each path.
    fn surveyed(visits: &[(&str, Value)]) -> Survey {
        let mut survey = Survey::new(&Site::new(HOME).unwrap(), Duration::from_secs(1), false);
        for (path, visit) in visits {
            let final_url = visit["url"].as_str().map(Into::into);
            let record = JobRecord { result: Some(to_json(visit)), final_url, ..Default::default() };
            survey.hear(&format!("{HOME}{path}"), &record).unwrap();
        }
        survey
    }

    fn page(path: &str, links: &[&str]) -> Value {
        let links: Vec<_> = links.iter().map(|link| format!("{HOME}{link}")).collect();
        json!({ "status": 200, "url": format!("{HOME}{path}"), "links": links, "anchors": ["é"], "hasLoaded": true })
    }

    #[test]
    fn a_site_is_unseen_unless_its_first_address_is_a_page_or_a_finding() {
        for (visit, is_unseen) in [
            (page("", &[]), false),
            (json!({ "status": 404 }), false),
            (json!({ "status": 204 }), true),
            (json!({ "status": 429 }), true),
            (page("login", &[]), true),
        ] {
            assert_eq!(surveyed(&[("", visit.clone())]).is_unseen(HOME), is_unseen, "{visit}");
        }
    }

    #[test]
    fn only_a_fragment_that_should_name_an_element_is_missing() {
        let survey = surveyed(&[("", page("", &["#", "#0", "#TOP", "#%C3%A9", "#:~:text=a", "#gone"]))]);
        assert_eq!(Vec::from_iter(survey.missing_anchors()), [&format!("{HOME}#gone")]);
    }

    #[test]
    fn a_broken_link_is_one_finding_with_all_its_pages_and_an_untried_one_is_unchecked() {
        let visits =
            [("", page("", &["b", "gone"])), ("b", page("b", &["gone#x", "far"])), ("gone", json!({ "status": 404 }))];
        let findings = surveyed(&visits).findings(false);
        let brief = findings.iter().map(|finding| (finding.kind, &finding.target[HOME.len()..], finding.pages.len()));
        assert_eq!(Vec::from_iter(brief), [("broken-link", "gone", 2), (UNCHECKED, "far", 1)]);
    }
}
