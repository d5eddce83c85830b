//! Which nodes of a page are its content, and which are its menus, footers and controls.

use scraper::node::Element;

use super::{
    super::tree::{Document, Index},
    attribute, classes,
};

#[rustfmt::skip]
const BLOCKS: [&str; 44] = [
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog", "div", "dl", "dt",
    "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr",
    "html", "legend", "li", "main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table", "tbody", "td", "th",
    "tr", "ul",
];
#[rustfmt::skip]
const WITHOUT_TEXT: [&str; 16] = [
    "audio", "canvas", "datalist", "embed", "head", "iframe", "noframes", "noscript", "object", "rp", "script", "select",
    "style", "svg", "template", "video",
];
const CHROME_ROLES: [&str; 10] =
    ["alertdialog", "banner", "contentinfo", "dialog", "menu", "menubar", "navigation", "search", "toolbar", "tooltip"];
/// Whole classes of what is there for the pointer, a printer or a screen reader alone.
#[rustfmt::skip]
const ASIDE_CLASSES: [&str; 14] = [
    "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "hideme", "noprint", "no-print", "mw-editsection",
    "skip-link", "navheader", "navfooter", "breadcrumb", "breadcrumbs", "pagination",
];
/// Words in a class or an id. They may also name a topic, so they count only where there is little but links.
#[rustfmt::skip]
const MENU_WORDS: [&str; 22] = [
    "nav", "navbar", "navigation", "menu", "menubar", "sidebar", "sphinxsidebar", "breadcrumb", "breadcrumbs", "pager",
    "pagination", "paginator", "related", "share", "sharing", "social", "toolbar", "topbar", "masthead",
    "navbox", "catlinks", "edit",
];
/// These count with some text too.
const NOTICE_WORDS: [&str; 8] =
    ["footer", "copyright", "consent", "gdpr", "newsletter", "advert", "advertisement", "feedback"];
const COPY_CLASSES: [&str; 5] = ["copybtn", "copybutton", "copy-btn", "copy-button", "clipboard-button"];
const HEADINGS: [&str; 6] = ["h1", "h2", "h3", "h4", "h5", "h6"];
const LONGEST_NOTICE: u32 = 600;
const LONGEST_MENU_TEXT: u32 = 200;

/// Of a node, with all below it.
#[derive(Clone, Copy, Default)]
struct Facts {
    /// Bytes of text that are not white space.
    text: u32,
    in_links: u32,
    has_link: bool,
    has_block: bool,
    has_title: bool,
    has_heading: bool,
    has_code: bool,
    is_dropped: bool,
}

impl Facts {
    fn prose(self) -> u32 {
        self.text - self.in_links
    }

    fn is_mostly_links(self) -> bool {
        self.in_links > self.prose()
    }
}

pub struct Content {
    /// What is to be written, in order.
    pub roots: Vec<Index>,
    first: Index,
    facts: Vec<Facts>,
}

fn role(element: &Element) -> &str {
    attribute(element, "role").unwrap_or_default()
}

/// A panel that a click would show is content all the same.
fn is_hidden(element: &Element) -> bool {
    let style = attribute(element, "style").filter(|style| style.contains("none") || style.contains("hidden"));
    let style = style.unwrap_or_default().replace(' ', "");
    let is_hidden = attribute(element, "hidden").is_some_and(|how| how != "until-found")
        || style.contains("display:none")
        || style.contains("visibility:hidden")
        || element.name() == "dialog" && attribute(element, "open").is_none();
    is_hidden && !matches!(role(element), "tabpanel" | "region")
}

fn is_named(element: &Element, words: &[&str]) -> bool {
    // A section's id is made from its heading, and a utility class from the name of a measure.
    let id = attribute(element, "id").filter(|_| element.name() != "section");
    let names = classes(element).filter(|name| !name.contains([':', '[', '('])).chain(id);
    names.flat_map(|name| name.split(['-', '_'])).any(|part| words.iter().any(|word| word.eq_ignore_ascii_case(part)))
}

impl Content {
    pub fn of(document: &Document, root: Index, only_main: bool) -> Self {
        let facts = vec![Facts::default(); document.end(root).saturating_sub(root) as usize];
        let mut content = Self { roots: vec![root], first: root, facts };
        content
            .drop_where(document, root, |_, _, element| WITHOUT_TEXT.contains(&element.name()) || is_hidden(element));
        content.measure(document);
        if only_main {
            content.keep_main(document);
        }
        content
    }

    fn facts(&self, index: Index) -> Facts {
        self.facts
            .get(index.wrapping_sub(self.first) as usize)
            .copied()
            .unwrap_or(Facts { is_dropped: true, ..Facts::default() })
    }

    pub fn has(&self, index: Index) -> bool {
        !self.facts(index).is_dropped
    }

    pub fn has_block(&self, index: Index) -> bool {
        self.facts(index).has_block
    }

    pub fn is_within_roots(&self, document: &Document, index: Index) -> bool {
        self.has(index) && self.roots.iter().any(|root| (*root..document.end(*root)).contains(&index))
    }

    /// Drops the elements below `root` that `is_unwanted` picks, with all that they hold.
    fn drop_where(&mut self, document: &Document, root: Index, is_unwanted: impl Fn(&Self, Index, &Element) -> bool) {
        let (mut index, end) = (root.saturating_add(1), document.end(root));
        while index < end {
            let element = document.element(index).filter(|_| self.has(index));
            let next = if element.is_some_and(|it| is_unwanted(self, index, it.value())) {
                document.end(index)
            } else {
                index
            };
            self.facts[(index - self.first) as usize..(next - self.first) as usize]
                .iter_mut()
                .for_each(|it| it.is_dropped = true);
            index = next.max(index + 1);
        }
    }

    fn measure(&mut self, document: &Document) {
        for at in (0..self.facts.len()).rev() {
            let (index, own) = (self.first + at as Index, &mut self.facts[at]);
            if own.is_dropped {
                continue;
            }
            if let Some(text) = document.text_node(index) {
                own.text = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count() as u32;
            } else if let Some(element) = document.element(index).map(|element| element.value()) {
                if element.name() == "a" && attribute(element, "href").is_some() {
                    (own.in_links, own.has_link) = (own.text, true);
                }
                own.has_block |= BLOCKS.contains(&element.name());
                own.has_title |= element.name() == "h1";
                own.has_heading |= HEADINGS.contains(&element.name());
                own.has_code |= element.name() == "pre";
            }
            let own = *own;
            if let Some(parent) = document.parent(index).filter(|_| at > 0) {
                let parent = &mut self.facts[(parent - self.first) as usize];
                (parent.text, parent.in_links) = (parent.text + own.text, parent.in_links + own.in_links);
                parent.has_link |= own.has_link;
                parent.has_block |= own.has_block;
                parent.has_title |= own.has_title;
                parent.has_heading |= own.has_heading;
                parent.has_code |= own.has_code;
            }
        }
    }

    /// The elements at and below `root` that have not been dropped.
    fn elements<'a>(&'a self, document: &'a Document, root: Index) -> impl Iterator<Item = (Index, &'a Element)> {
        (root..document.end(root))
            .filter(|index| self.has(*index))
            .filter_map(|index| Some((index, document.element(index)?.value())))
    }

    /// What the page itself marks as its content, if that holds a fair share of it.
    fn landmark(&self, document: &Document) -> Option<Index> {
        let largest = |root, is_meant: &dyn Fn(&Element) -> bool| {
            let meant = self.elements(document, root).filter(|(_, element)| is_meant(element)).map(|(index, _)| index);
            meant.max_by_key(|index| self.facts(*index).text)
        };
        let holds = |part: Index, whole: Index, percent: u64| {
            u64::from(self.facts(part).prose()) * 100 >= u64::from(self.facts(whole).prose()) * percent
                && self.facts(part).text > 0
        };
        let main = largest(self.first, &|it| it.name() == "main" || role(it) == "main")
            .filter(|main| holds(*main, self.first, 5));
        let outer = main.unwrap_or(self.first);
        // A mere name is no reason to leave the title behind.
        let is_content = |it: &Element| {
            let is_so_named = |name: &str| ["content", "main", "main-content", "maincontent"].contains(&name);
            it.name() == "article" || main.is_none() && attribute(it, "id").is_some_and(is_so_named)
        };
        let has_title = |inner: &Index| self.facts(*inner).has_title || !self.facts(outer).has_title;
        largest(outer, &is_content)
            .filter(has_title)
            .filter(|inner| holds(*inner, outer, if main.is_some() { 90 } else { 75 }))
            .or(main)
    }

    fn keep_main(&mut self, document: &Document) {
        let landmark = self.landmark(document);
        let root = landmark.unwrap_or(self.first);
        let title = self.elements(document, root).find(|(_, element)| element.name() == "h1").map(|(index, _)| index);
        let first_text = (root..document.end(root))
            .find(|index| document.text_node(*index).is_some() && self.facts(*index).text > 0);
        let needs_title = title.is_none() && !first_text.is_some_and(|text| is_in(document, text, &HEADINGS));
        // The last one before it is the page's, and an earlier one the site's.
        let before = self.elements(document, self.first).take_while(|(index, _)| *index < root && needs_title);
        let is_title = |(index, it): &(Index, &Element)| {
            it.name() == "h1" && !self.facts(*index).has_link && document.end(*index) <= root
        };
        self.roots = before.filter(is_title).last().map(|(index, _)| index).into_iter().chain([root]).collect();

        let page = Page { document, whole: self.facts(root), has_landmark: landmark.is_some(), title };
        self.drop_where(document, root, |content, index, element| page.is_chrome(index, element, content.facts(index)));
    }
}

/// Whether one of the nearest elements above `index` has one of these names.
fn is_in(document: &Document, index: Index, names: &[&str]) -> bool {
    let above = std::iter::successors(document.parent(index), |at| document.parent(*at));
    above.take(8).filter_map(|at| document.element(at)).any(|it| names.contains(&it.value().name()))
}

/// The part of a page that is being cleared of all but its content.
struct Page<'a> {
    document: &'a Document,
    whole: Facts,
    has_landmark: bool,
    title: Option<Index>,
}

impl Page<'_> {
    fn is_chrome(&self, index: Index, element: &Element, facts: Facts) -> bool {
        let (end, is_in) = (self.document.end(index), |names: &[&str]| is_in(self.document, index, names));
        let holds_most = facts.prose() * 2 > self.whole.prose() && facts.text * 2 > self.whole.text;
        let is_for_copying =
            || facts.text < 30 && classes(element).any(|name| COPY_CLASSES.iter().any(|it| name.contains(it)));
        match element.name() {
            name if holds_most && (name != "nav" || self.has_landmark) => false,
            "nav" | "search" | "dialog" | "textarea" => true,
            // It may be the heading of what it opens.
            "button" if attribute(element, "aria-expanded").is_some() => {
                !is_in(&HEADINGS) && !is_in(&["summary", "dt", "th"])
            }
            "button" => role(element) != "tab" && !is_in(&["th"]),
            _ if self.title.is_some_and(|title| (index..end).contains(&title)) => false,
            _ if CHROME_ROLES.contains(&role(element))
                || classes(element).any(|name| ASIDE_CLASSES.contains(&name)) =>
            {
                true
            }
            _ if is_for_copying() => true,
            _ if attribute(element, "aria-hidden") == Some("true") && role(element) != "tabpanel" => !facts.has_code,
            "header" | "footer" | "aside"
                if !self.has_landmark && !is_in(&["article", "section", "blockquote", "figure"]) =>
            {
                true
            }
            "footer" | "aside" => {
                facts.is_mostly_links() && !role(element).starts_with("doc-") && !is_named(element, &["footnote"])
            }
            "a" => facts.text < 40 && is_named(element, &["skip"]),
            "div" | "ul" | "table" | "section" | "form" | "p"
                if !facts.has_code && !is_in(&["pre", "li", "td", "p"]) =>
            {
                let is_before_title = !self.has_landmark && self.title.is_some_and(|title| end <= title);
                let is_all_links = facts.has_link && facts.prose() < LONGEST_MENU_TEXT.min(facts.in_links * 2 + 20);
                let is_site_header = !self.has_landmark && !facts.has_heading && is_named(element, &["header"]);
                let is_notice =
                    !self.has_landmark && facts.prose() < LONGEST_NOTICE && is_named(element, &NOTICE_WORDS);
                is_all_links
                    && (is_named(element, &MENU_WORDS) || is_site_header || is_before_title && facts.is_mostly_links())
                    || is_notice
            }
            _ => false,
        }
    }
}
