//! A sitemap, as rows of `url` and `lastmod`.

use quick_xml::{Reader, escape::resolve_predefined_entity, events::Event};
use tabwarden_protocol::Input;

use super::{InputFile, Place, Row, Sink, Stop, text::Text, tidy};

const OPENINGS: [&str; 7] = ["<?xml", "<!", "<urlset", "<sitemapindex", "<html", "<rss", "<feed"];
/// How deep `<url>` and its `<loc>` are. The `<loc>` of an image is deeper.
const ENTRY: usize = 2;
const FIELD: usize = 3;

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

pub(super) fn read(text: Text<'_>, sink: &mut dyn Sink) -> Result<(), Stop> {
    let (bytes, meter) = text.into_reader();
    let (mut reader, mut buffer) = (Reader::from_reader(bytes), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut depth, mut count) = (0, 0);
    let (mut url, mut lastmod, mut value) = (String::new(), String::new(), String::new());
    loop {
        let broken = move |why: &dyn std::fmt::Display| {
            Stop::Unreadable(format!("the sitemap is not valid XML after {count} of its addresses: {why}"))
        };
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(|error| broken(&error))? {
            Event::Start(element) => {
                depth += 1;
                if depth == 1 {
                    check_root(element.local_name().as_ref())?;
                }
                value.clear();
            }
            Event::Text(text) if depth == FIELD => value += &text.xml10_content(),
            Event::CData(text) if depth == FIELD => value += &text.xml10_content(),
            Event::GeneralRef(name) if depth == FIELD => match name.resolve_char_ref() {
                Ok(Some(character)) => value.push(character),
                _ => {
                    let unknown = || broken(&"an address has an `&` that is not written `&amp;`");
                    value += resolve_predefined_entity(&name).ok_or_else(unknown)?;
                }
            },
            Event::End(element) => {
                match (depth, element.local_name().as_ref()) {
                    (FIELD, "loc") if url.is_empty() => url = tidy(&value).into(),
                    (FIELD, "lastmod") => lastmod = tidy(&value).into(),
                    (ENTRY, "url") => {
                        count += 1;
                        let defect = url.is_empty().then(|| "its <url> has no <loc>".to_owned());
                        let fields = [("url", &mut url), ("lastmod", &mut lastmod)];
                        let fields = fields.map(|(name, text)| (name.to_owned(), std::mem::take(text).into()));
                        sink.row(Row { place: Place::Item(count), fields: Input::from_iter(fields), defect })?;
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

fn check_root(name: &str) -> Result<(), Stop> {
    match name {
        "urlset" => Ok(()),
        "sitemapindex" => Err(Stop::Unreadable(
            "it is a sitemap index, which lists sitemaps and no pages; download one of those, and give that".into(),
        )),
        _ => Err(Stop::Unreadable(format!(
            "it is XML or HTML that starts with <{name:.40}>, and no sitemap; save the rows as CSV, XLSX or JSON"
        ))),
    }
}
