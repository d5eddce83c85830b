//! Follows what an attempt loads, and keeps the loads on which its verdict can depend.

use std::collections::{HashMap, VecDeque};

use tabwarden_browser::{DocumentResponse, Inspection, LoadEvent};
use tabwarden_protocol::{
    Code, Fault, Reason, challenge, route_of, same_site, sign_in,
    syscall::{Effect, TabId},
    wire::ResponsePart,
};
use url::{Position, Url};

use super::{
    Answered, Content, Load, Rules,
    judge::{is_error, not_a_page},
};

/// Past this many loads that each would fail the attempt, further ones are not kept.
const MOST_FAULTY_LOADS: usize = 64;
/// A listener can read a status before its document has committed.
const EARLY_READS: usize = 32;

#[derive(Default)]
struct TabState {
    /// The navigation that the script is waiting for: its chain, and its address if that is known.
    asking: Option<(u64, Option<Url>)>,
    /// The id of the load that it shows.
    shown: Option<String>,
    /// The script has moved within the document, so a later address is not where the page led.
    was_moved: bool,
}

pub struct LoadLog {
    own: Option<Url>,
    rules: Rules,
    /// The oldest first.
    loads: Vec<Load>,
    tabs: HashMap<TabId, TabState>,
    early_reads: VecDeque<String>,
    chains: u64,
}

fn without_fragment(url: &Url) -> &str {
    &url[..Position::AfterQuery]
}

impl Answered {
    pub fn of(response: DocumentResponse, url: Url, content: Content) -> Self {
        Self { id: response.request_id, url, status: response.status, headers: response.headers, content }
    }
}

impl LoadLog {
    pub fn new(own: Option<Url>, rules: Rules) -> Self {
        Self { own, rules, loads: Vec::new(), tabs: HashMap::new(), early_reads: VecDeque::new(), chains: 0 }
    }

    /// A user name and a password are no part of what a server is asked for.
    pub fn is_own(&self, url: &Url) -> bool {
        let address = Position::BeforeHost..Position::AfterQuery;
        self.own.as_ref().is_some_and(|own| own.scheme() == url.scheme() && own[address.clone()] == url[address])
    }

    fn find(&mut self, id: &str) -> Option<&mut Load> {
        self.loads.iter_mut().rfind(|load| load.id == id)
    }

    fn shown(&self, tab: TabId) -> Option<&Load> {
        let id = self.tabs.get(&tab)?.shown.as_ref()?;
        self.loads.iter().rfind(|load| load.id == *id)
    }

    fn shown_mut(&mut self, tab: TabId) -> Option<&mut Load> {
        let id = self.tabs.get(&tab)?.shown.clone()?;
        self.find(&id)
    }

    /// For a load that the browser gave no id.
    pub fn new_id(&mut self) -> String {
        format!("load-{}", self.new_chain())
    }

    fn new_chain(&mut self) -> u64 {
        self.chains += 1;
        self.chains
    }

    fn new_load(&self, Answered { id, url, status, headers, content }: Answered, chain: u64, asked: Url) -> Load {
        Load {
            was_status_read: self.early_reads.contains(&id),
            challenge: challenge::provider(status, &headers, None),
            is_own: self.is_own(&asked) || self.is_own(&url),
            id,
            chain,
            asked,
            url,
            status,
            headers,
            content,
            cut_off: None,
            has_password_field: false,
            counts: true,
            was_read: false,
            was_acted_on: false,
            was_signed_in_at: false,
            ran_code: false,
        }
    }

    /// Adds a load, and forgets those that can no longer matter.
    fn push(&mut self, load: Load) {
        let (own_chain, mut faulty) = (self.own_chain(), 0);
        let Self { loads, tabs, rules, .. } = self;
        loads.retain(|old| {
            let is_shown = tabs.values().any(|tab| tab.shown.as_ref() == Some(&old.id));
            let is_superseded = if old.is_own { Some(old.chain) < own_chain } else { supersedes(&load, old) };
            // A call that read it may still be on its way back.
            let may_count = old.counts || old.chain == load.chain;
            let matters = old.is_own && old.counts || may_count && rules.judge(old).is_some();
            faulty += usize::from(matters && !is_superseded);
            is_shown || matters && !is_superseded && faulty <= MOST_FAULTY_LOADS
        });
        loads.push(load);
    }

    /// The script navigates a tab's main frame. `url` is `None` for a move in the history.
    pub fn begin_navigation(&mut self, tab: TabId, url: Option<Url>) -> u64 {
        let chain = self.new_chain();
        self.tabs.entry(tab).or_default().asking = Some((chain, url));
        chain
    }

    /// The address with which the load that a tab shows began, so that a reload is another load of that.
    pub fn first_url(&self, tab: TabId) -> Option<Url> {
        self.shown(tab).filter(|load| !load.was_acted_on).map(|load| load.asked.clone())
    }

    pub fn end_navigation(&mut self, tab: TabId, chain: u64) {
        if let Some(tab) = self.tabs.get_mut(&tab) {
            tab.asking.take_if(|(asking, _)| *asking == chain);
        }
    }

    pub fn apply(&mut self, tab: TabId, event: LoadEvent) {
        match event {
            LoadEvent::Committed { url, asked, is_get, response } => {
                let answered = response.zip(Url::parse(&url).ok()).map(|(response, url)| {
                    // A full browser shows it in a viewer, whose markup is not the file's.
                    let is_pdf = response.headers.get("content-type").is_some_and(|kind| kind.contains("/pdf"));
                    Answered::of(response, url, if is_pdf { Content::File } else { Content::Page })
                });
                self.committed(tab, answered, asked.and_then(|asked| Url::parse(&asked).ok()), is_get);
            }
            LoadEvent::Moved { url } => {
                if let Some(load) = self.shown_mut(tab) {
                    load.was_signed_in_at |= load.was_acted_on && !url.ends_with('#');
                }
                let shown_chain = self.shown(tab).map(|load| load.chain);
                let Some(state) = self.tabs.get_mut(&tab) else { return };
                state.was_moved |= state.asking.as_ref().is_some_and(|(chain, _)| Some(*chain) != shown_chain);
                if !state.was_moved
                    && let Some((load, url)) = self.shown_mut(tab).zip(Url::parse(&url).ok())
                    && !load.was_acted_on
                {
                    load.url = url;
                }
            }
            LoadEvent::CutOff { error } => {
                if let Some(load) = self.shown_mut(tab) {
                    load.cut_off = Some(cut_off(&load.url, &error));
                }
            }
            LoadEvent::Closed => drop(self.tabs.remove(&tab)),
        }
    }

    fn committed(&mut self, tab: TabId, answered: Option<Answered>, first: Option<Url>, is_get: bool) {
        let previous = self.shown(tab).cloned();
        let state = self.tabs.entry(tab).or_default();
        let (asking, was_moved) = (state.asking.clone(), std::mem::take(&mut state.was_moved));
        state.shown = answered.as_ref().map(|answered| answered.id.clone());
        // An error status that is also a download is answered first, and then gets an error page.
        let Some(answered) = answered.filter(|answered| self.find(&answered.id).is_none()) else { return };
        let forwarder = previous.as_ref().filter(|previous| match &asking {
            Some((chain, _)) => previous.chain == *chain,
            None => !(previous.was_acted_on || previous.ran_code || was_moved),
        });
        let load = match (forwarder, asking) {
            (Some(from), _) => {
                let is_sign_in_by_user = self.rules.has_user && self.rules.suspects_sign_in(from);
                let load = self.new_load(answered, from.chain, from.asked.clone());
                if let Some(from) = self.find(&from.id) {
                    from.counts &= from.was_read;
                    from.was_signed_in_at |= is_sign_in_by_user;
                }
                Load { counts: from.counts && !from.was_read, is_own: load.is_own || from.is_own, ..load }
            }
            (None, Some((chain, url))) => {
                let asked = url.or(first).unwrap_or_else(|| answered.url.clone());
                self.new_load(answered, chain, asked)
            }
            (None, None) => {
                let (chain, was_get) = (self.new_chain(), first.is_some());
                let asked = first.unwrap_or_else(|| answered.url.clone());
                let load = self.new_load(answered, chain, asked);
                if let Some(previous) = previous.as_ref().and_then(|previous| self.find(&previous.id)) {
                    previous.was_signed_in_at = true;
                }
                // A popup's first page counts once the script touches it.
                Load { counts: previous.is_some(), is_own: load.is_own && (was_get || is_get), ..load }
            }
        };
        self.push(load);
    }

    /// A navigation was answered with something that the tab does not show, so that a read would be of the old page.
    pub fn not_shown(&mut self, tab: TabId, asked: Url, answered: Answered) {
        if self.find(&answered.id).is_none() {
            let chain = self.new_chain();
            self.tabs.entry(tab).or_default().shown = Some(answered.id.clone());
            self.push(self.new_load(answered, chain, asked));
        }
    }

    /// Only the job's own page must have content: a script may well use an empty one to run code in.
    pub fn shows_nothing(&mut self, tab: TabId) {
        if let Some(load) = self.shown_mut(tab).filter(|load| load.is_own && load.content == Content::Page) {
            load.content = Content::Empty;
        }
    }

    /// A GET of the job's own page. `body` is its text, unless it went to a file. Says whether the verdict can depend
    /// on what the script reads of it.
    pub fn fetched(&mut self, asked: Url, answered: Answered, body: Result<Option<&str>, &Fault>) -> bool {
        let chain = self.new_chain();
        let mut load = self.new_load(answered, chain, asked);
        match body {
            Ok(Some(text)) => {
                load.challenge = challenge::provider(load.status, &load.headers, Some(text));
                load.has_password_field = self.rules.suspects_sign_in(&load) && sign_in::has_password_field(text);
                load.content = content_of(text);
            }
            Ok(None) => {}
            Err(fault) if fault.reason == Some(Reason::CutOff) => {
                load.cut_off = Some(Fault { code: Code::NAVIGATION_FAILED, ..fault.clone() }.transient());
            }
            // The script is told, and may catch it.
            Err(_) => load.was_status_read = true,
        }
        let depends_on_reads = load.status >= 300 || load.content != Content::Page;
        self.push(load);
        depends_on_reads
    }

    /// The script has sent a request that is not a GET, which is one way to sign in.
    pub fn posted(&mut self, to: &Url) {
        for load in self.loads.iter_mut().filter(|load| same_site(&load.url, to) || same_site(&load.asked, to)) {
            load.was_signed_in_at |= load.has_password_field;
        }
    }

    pub fn read(&mut self, id: &str, part: ResponsePart) {
        match (self.find(id), part) {
            (Some(load), ResponsePart::Status) => load.was_status_read = true,
            (Some(load), ResponsePart::Text) => load.was_read = true,
            (Some(load), ResponsePart::Bytes) => load.content = Content::Page,
            (None, ResponsePart::Status) => {
                self.early_reads.push_front(format!("{id:.64}"));
                self.early_reads.truncate(EARLY_READS);
            }
            (None, _) => {}
        }
    }

    /// A call is about to work on a tab's page. It fails if there is no page.
    pub fn touch(&mut self, tab: TabId, effect: Effect) -> Result<(), Fault> {
        let Some(load) = self.shown_mut(tab) else { return Ok(()) };
        load.counts = true;
        load.ran_code |= effect == Effect::RunsCode;
        load.was_read |= load.content != Content::Page;
        load.was_acted_on |= effect >= Effect::Acts;
        load.was_signed_in_at |= effect == Effect::Enters;
        let load = load.clone();
        if effect == Effect::Enters {
            self.posted(&load.url);
        }
        self.rules.judge(&load).filter(|fault| fault.code == Code::NOT_A_PAGE).map_or(Ok(()), Err)
    }

    /// A call on a tab's page has ended. If it gave a value, that came from the document `source`, or from a frame.
    pub fn touched(&mut self, tab: TabId, source: Option<&str>) {
        if let Some(load) = source.and_then(|id| self.find(id)) {
            (load.counts, load.was_read) = (true, true);
        } else if let Some(load) = self.shown_mut(tab) {
            load.counts = true;
        }
    }

    /// The id under which the script's reads of a tab's status are to be reported, if they can matter.
    pub fn id_for_reads(&self, tab: TabId) -> Option<String> {
        self.shown(tab).filter(|load| load.status != 200 || load.content != Content::Page).map(|load| load.id.clone())
    }

    pub fn needs_inspection(&self, tab: TabId) -> bool {
        self.shown(tab).is_some_and(|load| {
            let may_be_challenge = load.challenge.is_none() && challenge::body_matters(load.status);
            let may_be_sign_in = !load.has_password_field && self.rules.suspects_sign_in(load);
            load.counts && load.content != Content::File && (may_be_challenge || may_be_sign_in)
        })
    }

    /// Whether the tab was led to an address that is plainly for signing in, and has shown no form yet.
    pub fn awaits_sign_in_form(&self, tab: TabId) -> bool {
        self.shown(tab).is_some_and(|load| {
            load.counts
                && !load.has_password_field
                && self.rules.suspects_sign_in(load)
                && sign_in::is_sign_in_page(&load.url)
        })
    }

    pub fn inspected(&mut self, document_id: &str, Inspection { has_password_field, html }: Inspection) {
        if let Some(load) = self.find(document_id) {
            load.has_password_field |= has_password_field;
            load.challenge = load.challenge.or_else(|| challenge::provider(load.status, &load.headers, Some(&html)));
        }
    }

    /// Why a call that has long been waiting on a tab's page is waiting in vain.
    pub fn hopeless(&mut self, tab: TabId) -> Option<Fault> {
        self.touched(tab, None);
        let fault = self.rules.judge(self.shown(tab)?)?;
        let a_person_can_help = [Code::LOGIN_REQUIRED, Code::BLOCKED].contains(&fault.code);
        (!(a_person_can_help && self.rules.has_user)).then_some(fault)
    }

    /// Why the page that a navigation has just brought is not whole.
    pub fn cut_off(&self, tab: TabId) -> Option<Fault> {
        self.rules.judge(self.shown(tab).filter(|load| load.cut_off.is_some())?)
    }

    /// The error of a navigation that brought no page.
    pub fn no_page(&self, asked: Url, answered: Answered) -> Fault {
        not_a_page(&self.new_load(answered, 0, asked))
    }

    fn own_chain(&self) -> Option<u64> {
        self.loads.iter().filter(|load| load.is_own && load.counts).map(|load| load.chain).max()
    }

    /// The last load of the job's own page: the page where it ended first, then those on the way that were read.
    fn own_loads(&self) -> impl Iterator<Item = &Load> {
        let chain = self.own_chain();
        self.loads.iter().rev().filter(move |load| load.is_own && load.counts && Some(load.chain) == chain)
    }

    /// The site has asked for less traffic, which nothing that the script does next can change.
    pub fn slow_down(&self) -> Option<Fault> {
        let asks = |load: &&Load| matches!(load.status, 429 | 503) && !self.rules.accepts(load.status);
        self.rules.judge(self.own_loads().next().filter(asks)?)
    }

    /// Why the attempt cannot complete.
    pub fn verdict(&self) -> Option<Fault> {
        let others = self.loads.iter().filter(|load| !load.is_own && load.counts);
        // A later fetch does not undo what was read from a tab, unless it showed the script the same status.
        let is_known = |shown: &Load| self.own_loads().any(|last| last.was_status_read && last.status == shown.status);
        let shown = self.tabs.keys().filter_map(|tab| self.shown(*tab));
        let is_last_in_tab = shown.clone().any(|load| Some(load.chain) == self.own_chain());
        let read = shown.filter(|load| !is_last_in_tab && load.is_own && load.was_read && !is_known(load));
        self.own_loads().chain(read).chain(others).find_map(|load| self.rules.judge(load))
    }

    pub fn error_status(&self) -> Option<u16> {
        self.own_loads().next().map(|load| load.status).filter(|status| is_error(*status))
    }

    /// Where the own page's response came from, or what its tab has moved to since.
    pub fn own_url(&self) -> Option<&Url> {
        self.own_loads().next().map(|load| &load.url)
    }

    /// Where the own page led. An anchor is no other place, but an application's route is.
    pub fn final_url(&self) -> Option<String> {
        let (own, url) = (self.own.as_ref()?, self.own_url()?);
        let is_route = route_of(url).is_some();
        let asked = &self.own_loads().next()?.asked;
        let has_rerouted = is_route && url.fragment() != own.fragment() && url.fragment() != asked.fragment();
        (!self.is_own(url) || has_rerouted).then(|| format!("{url:.2000}"))
    }
}

/// Whether `new` is the script's second try at the page of `old`.
fn supersedes(new: &Load, old: &Load) -> bool {
    new.counts && new.chain != old.chain && without_fragment(&new.asked) == without_fragment(&old.asked)
}

fn cut_off(url: &Url, error: &str) -> Fault {
    let message = format!("{url:.200} was cut off or did not unpack ({error:.100}), so the page is not whole");
    Fault::new(Code::NAVIGATION_FAILED, message).with_reason(Reason::CutOff).transient()
}

fn content_of(text: &str) -> Content {
    // As much as browsers look at to tell text from bytes.
    let start = &text[..text.floor_char_boundary(1445)];
    match text.trim().is_empty() {
        true => Content::Empty,
        false if start.starts_with("%PDF-") || start.contains('\0') => Content::File,
        false => Content::Page,
    }
}
