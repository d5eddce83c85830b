//! What a trial of `--engine auto` reports in place of a job's end.

use std::{
    fs::File,
    hash::Hasher,
    io::{self, BufRead, BufReader},
    path::PathBuf,
    time::Duration,
};

use siphasher::sip::SipHasher13;
use tabwarden_protocol::{Cause, Code, Fault, Outcome, Reason, stable_hash};

use super::RunContext;
use crate::{
    auto::{Digest, Miss, MissCause, Sample, TrialEnd},
    queue::Claim,
};

/// Whether the outcome is that of any engine, as that of a script which only fetches is.
pub(super) fn is_engines_doing(outcome: &Outcome) -> bool {
    let is_refusal = |fault: &Fault| fault.code == Code::NEEDS_BROWSER || fault.cause == Cause::Fatal;
    outcome.engine.is_some() || outcome.fault.as_ref().is_some_and(is_refusal)
}

fn cause_of(fault: &Fault, outcome: &Outcome) -> MissCause {
    const OF_SITES: [Code; 5] =
        [Code::BLOCKED, Code::FETCH_FAILED, Code::HTTP_ERROR, Code::LOGIN_REQUIRED, Code::NAVIGATION_FAILED];
    match fault.cause {
        _ if fault.reason == Some(Reason::Action) => MissCause::Action,
        _ if fault.code == Code::NEEDS_BROWSER => MissCause::Engine,
        Cause::Fatal => MissCause::Unavailable,
        Cause::Lost | Cause::Cancelled => MissCause::Site,
        _ if OF_SITES.contains(&fault.code) || outcome.http_status.is_some() || !outcome.was_answered => {
            MissCause::Site
        }
        _ => MissCause::Engine,
    }
}

impl RunContext {
    pub(super) async fn end_trial(
        &self,
        claim: &Claim,
        plan: &str,
        mut outcome: Outcome,
        duration: Duration,
    ) -> TrialEnd {
        let pages = outcome.page_kind.take().unwrap_or_default();
        let kind = stable_hash((plan, pages.id(), outcome.http_status, outcome.final_url.is_some()));
        let outcome = match self.fault_of(&outcome) {
            Some(fault) => {
                let why = self.batch.env.message_masker.text(fault.without_engine_advice().to_owned());
                let why = format!("{:.300}", why.lines().next().unwrap_or_default());
                Err(Miss { cause: cause_of(&fault, &outcome), why })
            }
            None => match hash_files(outcome.artifacts.clone()).await {
                Ok(files) => {
                    let end = self.end(claim, outcome, duration);
                    Ok(Sample { digest: Digest::of(&end, &files), end, names: pages.names().collect() })
                }
                Err(error) => Err(Miss { cause: MissCause::Site, why: format!("its files cannot be read: {error}") }),
            },
        };
        TrialEnd { kind, duration, outcome }
    }
}

async fn hash_files(mut paths: Vec<PathBuf>) -> io::Result<Vec<u64>> {
    let hash = |path: PathBuf| {
        let (mut file, mut hasher) = (BufReader::new(File::open(&path)?), SipHasher13::new());
        while let bytes @ [_, ..] = file.fill_buf()? {
            hasher.write(bytes);
            let length = bytes.len();
            file.consume(length);
        }
        Ok(stable_hash((path, hasher.finish())))
    };
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    paths.sort();
    tokio::task::spawn_blocking(move || paths.into_iter().map(hash).collect()).await?
}
