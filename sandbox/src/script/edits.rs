//! Changes to source text that leave every line where it was.

use oxc_span::Span;

#[derive(Default)]
pub struct Edits(Vec<(Span, String)>);

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Insertions at one place keep the order in which they were made.
    pub fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.replace(Span::empty(at), text);
    }

    pub fn replace(&mut self, span: Span, text: impl Into<String>) {
        self.0.push((span, text.into()));
    }

    /// An edit that begins inside an earlier one is left out.
    pub fn apply(mut self, source: &str) -> String {
        self.0.sort_by_key(|(span, _)| (span.start, !span.is_empty()));
        let (mut edited, mut done) = (String::with_capacity(source.len()), 0);
        for (span, text) in self.0 {
            let Some(kept) = source.get(done..span.start as usize) else { continue };
            let lost_lines = span.source_text(source).matches('\n').count().saturating_sub(text.matches('\n').count());
            edited.extend([kept, &text, &"\n".repeat(lost_lines)]);
            done = span.end as usize;
        }
        edited + &source[done..]
    }
}

/// `text` as a JavaScript string.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
