//! One sitemap file: XML, a feed, or a list of addresses.

use quick_xml::{Reader, escape::resolve_predefined_entity, events::Event};
use tabwarden_protocol::Input;

use super::{
    InputFile, Place, Row, Since, Sink, Stop,
    shape::has_scheme,
    text::{Text, each_line},
    tidy,
};

const OPENINGS: [&str; 7] = ["<?xml", "<!", "<urlset", "<sitemapindex", "<html", "<rss", "<feed"];

pub(super) struct Entry {
    pub number: u64,
    /// It is another sitemap, and no page.
    pub is_sitemap: bool,
    /// Empty if the file gives none.
    pub url: String,
    pub lastmod: String,
}

pub(super) type Each<'a> = &'a mut dyn FnMut(Entry) -> Result<(), Stop>;

/// Makes rows of `url` and `lastmod`.
#[derive(Default)]
pub(super) struct PageRows {
    pub since: Option<Since>,
    pub older: u64,
    undated: u64,
}

impl PageRows {
    pub fn new(since: Option<Since>) -> Self {
        Self { since, ..Self::default() }
    }

    pub fn row(&mut self, Entry { number, url, lastmod, .. }: Entry) -> Option<Row> {
        match self.since.map(|since| since.admits(&lastmod)) {
            Some(Some(false)) => {
                self.older += 1;
                return None;
            }
            Some(None) => self.undated += 1,
            _ => {}
        }
        let defect = url.is_empty().then(|| "its <url> has no <loc>".to_owned());
        let fields = Input::from_iter([("url".to_owned(), url.into()), ("lastmod".to_owned(), lastmod.into())]);
        Some(Row { place: Place::Item(number), fields, defect })
    }

    pub fn tell(&self, sink: &mut dyn Sink) {
        sink.left_out(self.older, "older than --since");
        if self.undated > 0 {
            sink.note(format!("{} addresses have no date that can be read, so --since keeps them", self.undated));
        }
    }
}

/// Whether the text is XML or HTML, which read as a table would give a job for each line of tags.
pub(super) fn is_markup(head: &str, file: &InputFile) -> bool {
    let opens = |line: &str| {
        let line = format!("{line:.200}").to_ascii_lowercase();
        OPENINGS.iter().any(|opening| line.starts_with(opening)) || line.starts_with('<') && line.contains(" xmlns")
    };
    // A copy from a browser's window has the browser's remark on top.
    let lines = if file.is_named_a_table() { 1 } else { 2 };
    file.has_extension(&["xml"]) && tidy(head).starts_with('<')
        || head.lines().map(tidy).filter(|line| !line.is_empty()).take(lines).any(opens)
}

/// The file of `--input`.
pub(super) fn read(text: Text<'_>, since: Option<Since>, sink: &mut dyn Sink) -> Result<(), Stop> {
    let mut rows = PageRows::new(since);
    read_xml(text, &mut |entry| match entry.is_sitemap {
        true => Err(Stop::Unreadable(
            "it is a sitemap index, which lists sitemaps and no pages; give its address with --sitemap".into(),
        )),
        false => rows.row(entry).map_or(Ok(()), |row| sink.row(row)),
    })?;
    rows.tell(sink);
    Ok(())
}

/// A file that a site gave as a sitemap.
pub(super) fn read_any(text: Text<'_>, each: Each<'_>) -> Result<(), Stop> {
    if tidy(&text.head()).starts_with('<') || is_markup(&text.head(), &InputFile::default()) {
        return read_xml(text, each);
    }
    each_line(text, |number, line| match tidy(&String::from_utf8_lossy(line)) {
        url if has_scheme(url) => each(Entry { number, is_sitemap: false, url: url.into(), lastmod: String::new() }),
        line if line.is_empty() || line.starts_with('#') => Ok(()),
        line => Err(Stop::Unreadable(format!("it is no XML, and line {number} is no address: {line:.60}"))),
    })
}

fn read_xml(text: Text<'_>, each: Each<'_>) -> Result<(), Stop> {
    let (bytes, meter) = text.into_reader();
    let (mut reader, mut buffer) = (Reader::from_reader(bytes), Vec::new());
    // Many sitemaps leave the `&` of a query as it is.
    (reader.config_mut().expand_empty_elements, reader.config_mut().allow_dangling_amp) = (true, true);
    // The `<loc>` of an image is deeper than an entry's own fields.
    let (mut depth, mut entry_depth, mut number) = (0, 0, 0);
    let (mut url, mut lastmod, mut value) = (String::new(), String::new(), String::new());
    loop {
        let broken = move |why: &dyn std::fmt::Display| {
            Stop::Unreadable(format!("the sitemap is not valid XML after {number} of its addresses: {why}"))
        };
        buffer.clear();
        let is_field = depth == entry_depth + 1;
        match reader.read_event_into(&mut buffer).map_err(|error| broken(&error))? {
            Event::Start(element) => {
                depth += 1;
                value.clear();
                if depth == 1 {
                    entry_depth = depth_of_entries(&element.local_name().as_ref().to_ascii_lowercase())?;
                } else if depth == entry_depth {
                    (url, lastmod) = Default::default();
                } else if depth == entry_depth + 1 && element.local_name().as_ref() == "link" {
                    let attribute =
                        |name| element.try_get_attribute(name).ok().flatten().map(|it| it.value.replace("&amp;", "&"));
                    // `<xhtml:link>` names a translation.
                    let is_own =
                        element.name().prefix().is_none() && attribute("rel").is_none_or(|rel| rel == "alternate");
                    value = attribute("href").filter(|_| is_own).unwrap_or_default();
                }
            }
            Event::Text(text) if is_field => value += &text.xml10_content(),
            Event::CData(text) if is_field => value += &text.xml10_content(),
            Event::GeneralRef(name) if is_field => match (name.resolve_char_ref(), resolve_predefined_entity(&name)) {
                (Ok(Some(character)), _) => value.push(character),
                (_, Some(text)) => value += text,
                _ => value += &format!("&{};", &*name),
            },
            Event::End(element) => {
                match &*element.local_name().as_ref().to_ascii_lowercase() {
                    "loc" | "link" if is_field && url.is_empty() => url = tidy(&value).into(),
                    "lastmod" | "updated" | "pubdate" if is_field => lastmod = tidy(&value).into(),
                    name @ ("url" | "sitemap" | "item" | "entry") if depth == entry_depth => {
                        number += 1;
                        let (url, lastmod) = (std::mem::take(&mut url), std::mem::take(&mut lastmod));
                        each(Entry { number, is_sitemap: name == "sitemap", url, lastmod })?;
                        meter.row_ended();
                    }
                    _ => {}
                }
                depth -= 1;
            }
            Event::Eof if depth > 0 => return Err(broken(&"it is cut off; download it again")),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

fn depth_of_entries(root: &str) -> Result<usize, Stop> {
    match root {
        "urlset" | "sitemapindex" | "feed" => Ok(2),
        "rss" => Ok(3),
        _ => Err(Stop::Unreadable(format!("it is XML or HTML that starts with <{root:.40}>, and no sitemap"))),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};
    use tabwarden_config::Limits;

    use super::*;

    const SITEMAP: &str = "<urlset xmlns='urn:s'><url><loc>http://a.test/?b&amp;c&#x41;</loc><link href='d'/></url>\
        <!-- e --><url><loc><![CDATA[http://a.test/é]]></loc><lastmod>2024-01-02</lastmod></url></urlset>";

    fn addresses(bytes: &[u8]) -> Option<Vec<String>> {
        let (text, mut urls) = (Text::open(bytes, None, Limits::default().result_bytes()).ok()?, Vec::new());
        let read = read_any(text, &mut |entry| {
            urls.push(entry.url);
            Ok(())
        });
        read.ok().map(|()| urls)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_sitemap_that_is_cut_off_is_refused_and_a_damaged_one_gains_no_entry(
            damage in vec((any::<Index>(), prop_oneof![any::<u8>(), prop::sample::select(&b"<>/&;!?'["[..])]), 1..4),
            cut in 1..SITEMAP.len(),
        ) {
            let mut bytes = SITEMAP.as_bytes().to_vec();
            prop_assert_eq!(addresses(&bytes).unwrap(), ["http://a.test/?b&cA", "http://a.test/é"]);
            prop_assert_eq!(addresses(&bytes[..cut]), None);
            for (at, byte) in damage {
                *at.get_mut(&mut bytes) = byte;
            }
            prop_assert!(addresses(&bytes).unwrap_or_default().len() <= 2);
        }
    }
}
