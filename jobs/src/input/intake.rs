//! Making a job of a row, or of what a script enqueued.

use tabwarden_config::{Endpoint, Policy, Verdict};
use tabwarden_protocol::{Enqueued, Input, Service, json::to_json};
use url::Url;

use crate::{
    Masker, RunKind, RunSpec,
    queue::{Distinction, Found, NewJob, Skip},
};

pub(crate) struct Intake<'a> {
    pub spec: &'a RunSpec,
    pub service: Option<&'a Service>,
    pub masker: &'a Masker,
}

impl Intake<'_> {
    /// Completes a row, or says why it cannot run.
    pub fn complete(&self, input: &mut Input) -> Result<(), String> {
        self.spec.shape.seed(input).and_then(|()| self.fit_service(input))
    }

    pub fn job(&self, input: &Input, defect: Option<String>) -> NewJob {
        let job = NewJob::new(input, host_of(self.page(input).as_ref()), defect, self.masker);
        NewJob { trace_parent: self.spec.trace_parent.clone(), ..job }
    }

    /// A job that is added while the run lasts. Its own values win, as those of an enqueued one do.
    pub fn added(&self, mut input: Input) -> Result<NewJob, String> {
        self.spec.shape.enqueued(&mut input).and_then(|()| self.fit_service(&mut input))?;
        Ok(self.job(&input, None))
    }

    pub fn found(
        &self,
        Enqueued { mut input, user_data, unique_key, is_out_of_scope }: Enqueued,
        policy: &Policy,
    ) -> Found {
        let mut whole = input.clone();
        whole.extend(user_data.clone());
        let defect = self.spec.shape.enqueued(&mut whole).and_then(|()| self.fit_service(&mut whole)).err();
        let page = self.page(&whole);
        if let Some((page, why)) =
            page.and_then(|page| self.refusal(&page, is_out_of_scope, policy).map(|why| (page, why)))
        {
            return Found::skipped(&page, why);
        }
        let job = self.job(&whole, defect);
        whole.retain(|name, _| !user_data.contains_key(name));
        input.retain(|name, _| !whole.contains_key(name));
        whole.extend(input);
        // Stored inputs are masked, and this one has to match them.
        let masked = || serde_json::from_str(self.masker.json(to_json(&whole)).get()).ok();
        let distinct = if job.input.cuts.is_empty() { None } else { masked() }.unwrap_or(whole);
        Found::new(job, unique_key.as_deref().map_or(Distinction::Input(distinct), Distinction::Key), &user_data)
    }

    fn refusal(&self, link: &Url, is_out_of_scope: bool, policy: &Policy) -> Option<Skip> {
        let is_denied =
            || Endpoint::of(link).is_some_and(|endpoint| matches!(policy.judge(&endpoint), Verdict::Denied(_)));
        match () {
            () if is_out_of_scope => Some(Skip::Scope),
            () if self.spec.settings.excludes(link.as_str()) => Some(Skip::Excluded),
            // A cluster's workers have the last word on that.
            () if self.spec.kind != RunKind::Check && self.spec.settings.nats.is_none() && is_denied() => {
                Some(Skip::Policy)
            }
            () => None,
        }
    }

    /// The page that the job is about, which decides its site's settings.
    pub fn page(&self, input: &Input) -> Option<Url> {
        page_of(self.service, input)
    }

    fn fit_service(&self, input: &mut Input) -> Result<(), String> {
        self.service.map_or(Ok(()), |service| service.prepare(input).map_err(|fault| fault.message))
    }
}

pub(crate) fn page_of(service: Option<&Service>, input: &Input) -> Option<Url> {
    match service {
        Some(service) => Url::parse(&service.page_url(input).ok()?).ok(),
        None => Url::parse(input.get("url")?.as_str()?).ok(),
    }
}

/// The host that politeness counts a job against; empty if it has none.
pub(crate) fn host_of(page: Option<&Url>) -> &str {
    page.and_then(Url::host_str).unwrap_or_default().trim_end_matches('.')
}
