//! What is kept of one attempt. As JSON, this is the format of `traces.db`.

use std::{borrow::Cow, collections::VecDeque, fmt};

use serde::{Deserialize, Serialize};
use tabwarden_jobs::Masker;
use tabwarden_protocol::{Evidence, TestStep};
use tracing::field::{Field, Visit};

use crate::redact;

/// Text is cut once as it comes, and again, much shorter, after masking, so that no cut leaves half of a secret.
const MOST_HEARD_BYTES: usize = 32 << 10;
const MOST_KEPT_BYTES: usize = 4 << 10;
/// An attempt keeps its newest spans, console lines and steps, up to these sizes.
const MOST_SPAN_BYTES: usize = 2 << 20;
const MOST_CONSOLE_BYTES: usize = 256 << 10;
const MOST_STEP_BYTES: usize = 8 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Flag(bool),
    Number(u64),
    Text(String),
}

/// Times are microseconds, and `start` counts from the start of the job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Span {
    /// 0 is the job, and 1 the attempt.
    pub id: u32,
    pub parent: u32,
    pub name: Cow<'static, str>,
    pub start: u64,
    pub length: u64,
    pub fields: Vec<(Cow<'static, str>, Value)>,
}

impl Span {
    pub fn field(&self, name: &str) -> Option<&Value> {
        self.fields.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        if let Value::Text(text) = self.field(name)? { Some(text) } else { None }
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        if let Value::Number(number) = self.field(name)? { Some(*number) } else { None }
    }

    pub fn take(&mut self, name: &str) -> Option<Value> {
        Some(self.fields.remove(self.fields.iter().position(|(known, _)| known == name)?).1)
    }

    pub fn take_text(&mut self, name: &str) -> Option<String> {
        if let Value::Text(text) = self.take(name)? { Some(text) } else { None }
    }

    pub fn seconds(&self) -> f64 {
        self.length as f64 / 1e6
    }

    pub fn has_failed(&self) -> bool {
        self.field("error.type").is_some() || matches!(self.text("verdict"), Some("denied" | "failed"))
    }

    pub fn redact(&mut self, masker: &Masker) {
        if let Cow::Owned(name) = &mut self.name {
            *name = masker.text(std::mem::take(name));
        }
        for (_, value) in &mut self.fields {
            if let Value::Text(text) = value {
                *text = cut(redact::text(std::mem::take(text), masker), MOST_KEPT_BYTES);
            }
        }
    }

    /// Roughly its size in memory.
    pub fn weight(&self) -> usize {
        let text = |(_, value): &(_, Value)| if let Value::Text(text) = value { text.len() } else { 0 };
        size_of::<Self>() + self.name.len() + size_of_val(&*self.fields) + self.fields.iter().map(text).sum::<usize>()
    }

    fn set(&mut self, field: &Field, value: Value) {
        match (field.name(), value) {
            ("otel.name", Value::Text(name)) => self.name = name.into(),
            (name, value) => match self.fields.iter_mut().find(|(known, _)| known == name) {
                Some((_, known)) => *known = value,
                None => self.fields.push((name.into(), value)),
            },
        }
    }
}

fn cut(mut text: String, most_bytes: usize) -> String {
    if text.len() > most_bytes {
        text.truncate(text.floor_char_boundary(most_bytes));
        text.push('…');
    }
    text
}

impl Visit for Span {
    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, Value::Flag(value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, Value::Number(value));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, Value::Text(value[..value.floor_char_boundary(MOST_HEARD_BYTES)].to_owned()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let mut text = String::with_capacity(48);
        let _ = fmt::write(&mut text, format_args!("{value:?}"));
        self.set(field, Value::Text(cut(text, MOST_HEARD_BYTES)));
    }
}

/// The newest of some spans. A span closes after its children, so dropping the oldest leaves no orphan.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Newest {
    pub kept: VecDeque<Span>,
    pub dropped: u64,
    #[serde(skip)]
    weight: usize,
}

impl Newest {
    fn push(&mut self, span: Span, most_bytes: usize) {
        self.weight += span.weight();
        self.kept.push_back(span);
        while self.weight > most_bytes
            && let Some(oldest) = self.kept.pop_front()
        {
            self.weight -= oldest.weight();
            self.dropped += 1;
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recording {
    /// When the job started, in microseconds since the epoch.
    pub epoch: u64,
    /// How long it had been queued by then.
    pub queue_ms: Option<u64>,
    /// In the order of their closing, so the attempt's own is the last.
    pub spans: Newest,
    /// Each line is a span of no length, with a `level` and a `text`.
    pub console: Newest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
    pub steps: VecDeque<TestStep>,
    #[serde(default)]
    pub dropped_steps: u64,
}

fn weight_of(page: &Evidence) -> usize {
    page.screenshot.iter().chain(&page.html).map(String::len).sum()
}

fn redact_page(Evidence { url, html, requests, .. }: &mut Evidence, masker: &Masker) {
    for url in requests.iter_mut().map(|request| &mut request.url).chain([url]) {
        *url = cut(redact::text(std::mem::take(url), masker), MOST_KEPT_BYTES);
    }
    *html = html.take().map(|html| masker.text(html));
}

impl Recording {
    pub fn add_span(&mut self, span: Span) {
        self.spans.push(span, MOST_SPAN_BYTES);
    }

    pub fn add_line(&mut self, line: Span) {
        self.console.push(line, MOST_CONSOLE_BYTES);
    }

    pub fn add_step(&mut self, TestStep { test, title, site, error, page }: TestStep) {
        let heard = |text| cut(text, MOST_HEARD_BYTES);
        let (test, title, site, error) = (heard(test), heard(title), site.map(heard), error.map(heard));
        self.steps.push_back(TestStep { test, title, site, error, page });
        while self.steps_weight() > MOST_STEP_BYTES && self.steps.pop_front().is_some() {
            self.dropped_steps += 1;
        }
    }

    fn steps_weight(&self) -> usize {
        self.steps.iter().map(|step| MOST_KEPT_BYTES + weight_of(&step.page)).sum()
    }

    /// Makes all of it begin later, and weighs what was read from JSON.
    pub fn delay(&mut self, micros: u64) {
        for part in [&mut self.spans, &mut self.console] {
            part.kept.iter_mut().for_each(|span| span.start = span.start.saturating_add(micros));
            part.weight = part.kept.iter().map(Span::weight).sum();
        }
    }

    pub fn has_failed(&self) -> bool {
        self.spans.kept.back().is_some_and(|attempt| attempt.text("status") == Some("failed"))
    }

    pub fn weight(&self) -> usize {
        self.spans.weight + self.console.weight + self.evidence.as_ref().map_or(0, weight_of) + self.steps_weight()
    }

    pub fn redact(&mut self, masker: &Masker) {
        self.spans.kept.iter_mut().chain(&mut self.console.kept).for_each(|span| span.redact(masker));
        self.evidence.iter_mut().for_each(|page| redact_page(page, masker));
        for TestStep { test, title, site, error, page } in &mut self.steps {
            for text in site.iter_mut().chain(error).chain([test, title]) {
                *text = cut(redact::text(std::mem::take(text), masker), MOST_KEPT_BYTES);
            }
            redact_page(page, masker);
        }
    }
}
