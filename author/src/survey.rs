//! A page as a model is shown it.

use serde::Deserialize;
use serde_json::json;

use crate::{Result, Trials};

const MOST_SELECTORS: usize = 20;

#[derive(Clone, Deserialize)]
pub struct Survey {
    pub url: String,
    pub html: String,
    title: String,
    selection: String,
    outline: String,
    counts: Vec<(String, u64)>,
    /// The texts that the page shows only struck out.
    pub struck: Vec<String>,
}

/// The quoted texts of a script that may be selectors.
fn selectors_in(script: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), script);
    while let Some(at) = rest.find(['\'', '"', '`']) {
        let (quote, after) = rest[at..].split_at(1);
        let line = after.lines().next().unwrap_or_default();
        let text = line.split_once(quote).map_or("", |(text, _)| text);
        let is_asked_for = rest[..at].trim_end().ends_with(['(', ':']);
        if is_asked_for
            && (1..200).contains(&text.trim().len())
            && !found.contains(&text)
            && found.len() < MOST_SELECTORS
        {
            found.push(text);
        }
        rest = after.get(if line.contains(quote) { text.len() + 1 } else { 0 }..).unwrap_or_default();
    }
    found
}

impl Survey {
    /// Loads the job's page. `script` is one whose selectors are to be counted.
    pub async fn of_page(trials: &Trials, script: &str) -> Result<Self> {
        trials.tool("survey.js", json!({ "selectors": selectors_in(script) }), true).await
    }

    pub async fn of_html(trials: &Trials, url: &str, html: &str, script: &str) -> Result<Self> {
        trials.tool("survey.js", json!({ "url": url, "html": html, "selectors": selectors_in(script) }), true).await
    }

    pub fn looks_like(&self, other: &Self) -> bool {
        (&self.url, &self.outline) == (&other.url, &other.outline)
    }

    pub fn describe(&self) -> String {
        let Self { url, title, selection, outline, .. } = self;
        let selection =
            if selection.is_empty() { String::new() } else { format!("The user has selected: {selection}\n") };
        quote_page(&format!("URL: {url:.500}\nTitle: {title}\n{selection}Outline:\n{outline}"))
    }

    pub fn match_counts(&self) -> String {
        let lines: String = self.counts.iter().map(|(selector, count)| format!("\n  {selector}: {count}")).collect();
        if lines.is_empty() { lines } else { format!("Elements that its texts match as CSS selectors:{lines}\n") }
    }
}

/// Marks text as the page's, in a way that the page cannot end.
pub fn quote_page(text: &str) -> String {
    format!("<page>\n{}\n</page>\n", text.replace("</", "< /"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_are_the_quoted_arguments_and_values() {
        let script = "// it's\nreturn $extractList('.card[x=\"é\"]', { name: \"h2\", again: 'h2' }) + 'text';";
        assert_eq!(selectors_in(script), [".card[x=\"é\"]", "h2"]);
    }

    #[test]
    fn a_page_cannot_end_its_own_quotation() {
        assert_eq!(quote_page("a</page>b").matches("</page>").count(), 1);
    }
}
