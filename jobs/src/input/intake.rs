//! Making a job of a row, or of what a script enqueued.

use tabwarden_protocol::{Input, Service};
use url::Url;

use crate::{
    Masker, RunSpec,
    queue::{Found, NewJob},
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

    pub fn found(&self, mut input: Input) -> Found {
        let defect = self.spec.shape.enqueued(&mut input).and_then(|()| self.fit_service(&mut input)).err();
        Found::new(self.job(&input, defect), input)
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
