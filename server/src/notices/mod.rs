//! Sending stored notices as Standard Webhooks, again and again until they are taken.

mod body;

use std::{
    collections::HashSet,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use base64::prelude::{BASE64_STANDARD, Engine};
pub use body::notice_body;
use futures_util::{StreamExt, stream::FuturesUnordered};
use ring::hmac;
use tabwarden_config::{Policy, Rule, Settings};
use tabwarden_egress::{Egress, EgressLog, Request, Route, proxy_from_environment, retry_after};
use tabwarden_jobs::{Monitor, Notice, Undelivered, now_ms};
use tabwarden_protocol::syscall::HttpMethod;
use tokio::time::{sleep, timeout};
use url::Url;

use crate::{
    refusal::{Refusal, Result},
    stores::Stores,
};

const SECRET: &str = "TABWARDEN_WEBHOOK_SECRET";
const AT_ONCE: usize = 64;
const ANSWER_TIME: Duration = Duration::from_secs(15);
const LOOK_AGAIN: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const COMMANDS_PATIENCE: Duration = Duration::from_secs(60);
const COMMANDS_LONGEST_PAUSE: Duration = Duration::from_secs(10);
const SERVERS_LONGEST_PAUSE: Duration = Duration::from_secs(300);
const DAY_MS: u64 = 24 * 3600 * 1000;

pub fn notice_address(text: &str) -> std::result::Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected an address that starts with https:// or http://")
}

/// The rest of a hook's address is often its password.
pub fn origin_of(url: &str) -> String {
    Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
}

fn signing_key(secret: &str) -> Result<hmac::Key> {
    let bytes =
        BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok().filter(|it| !it.is_empty());
    let advice = || Refusal::bad(format!("{SECRET} is `whsec_` and then base64, as from `openssl rand -base64 32`"));
    Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes.ok_or_else(advice)?))
}

fn signature(key: &hmac::Key, id: &str, seconds: u64, body: &str) -> String {
    format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(key, format!("{id}.{seconds}.{body}").as_bytes())))
}

struct Failure {
    why: String,
    /// The fault is in this notice, so a later one may well be taken.
    is_refused: bool,
    asked_pause: Option<Duration>,
}

pub struct Notifier {
    egress: Egress,
    policy: Arc<Policy>,
    key: Option<hmac::Key>,
    stores: Stores,
}

impl Notifier {
    pub fn new(egress: Egress, settings: &Settings) -> Result<Self> {
        let secret = std::env::var(SECRET).ok().filter(|secret| !secret.trim().is_empty());
        let key = secret.map(|secret| signing_key(secret.trim())).transpose()?;
        let folder: PathBuf = settings.data_dir();
        Ok(Self { egress, policy: Arc::new(settings.policy()), key, stores: Stores::new(folder) })
    }

    fn route(&self, url: &Url, is_trusted: bool) -> Route {
        let mut policy = self.policy.clone();
        if is_trusted {
            Arc::make_mut(&mut policy).allow.extend(Rule::origin_of(url));
        }
        Route { policy, upstream: proxy_from_environment(url), ..Route::default() }
    }

    /// Refuses an address that no notice could reach. One that passes is judged again when it is dialled.
    pub fn check(&self, url: &Url, is_trusted: bool) -> Result<()> {
        self.egress.check(&self.route(url, is_trusted), url, &EgressLog::default()).map_err(Refusal::bad)
    }

    async fn send(&self, Notice { id, url, is_trusted, body, .. }: &Notice) -> std::result::Result<(), Failure> {
        let failure = |why: String| Failure { why, is_refused: false, asked_pause: None };
        let (url, seconds) = (Url::parse(url).map_err(|error| failure(error.to_string()))?, now_ms() / 1000);
        let headers = [
            ("content-type", Some("application/json".to_owned())),
            ("webhook-id", Some(id.clone())),
            ("webhook-timestamp", Some(seconds.to_string())),
            ("webhook-signature", self.key.as_ref().map(|key| signature(key, id, seconds, body))),
        ];
        let (client, log) = (self.egress.client(self.route(&url, *is_trusted)), EgressLog::default());
        let request = Request {
            method: HttpMethod::Post,
            headers: headers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect(),
            body: Some(body.clone().into()),
            max_redirects: Some(0),
            url: url.clone(),
        };
        let response = timeout(ANSWER_TIME, client.fetch(request, &(), &log))
            .await
            .map_err(|_| failure(format!("no answer within {ANSWER_TIME:?}")))?
            .map_err(|fault| failure(fault.message.replace(url.as_str(), &origin_of(url.as_str()))))?;
        match response.status {
            200..300 => Ok(()),
            status => Err(Failure {
                why: format!("HTTP {status}"),
                is_refused: matches!(status, 400 | 413 | 422),
                asked_pause: response.headers.get("retry-after").and_then(|text| retry_after(text)),
            }),
        }
    }

    /// Gives the notice's key, and what to tell if its first try has failed.
    async fn try_once(&self, notice: Notice, longest_pause: Duration) -> (i64, Option<String>) {
        let (sent, Notice { key, tries, url, .. }) = (self.send(&notice).await, notice);
        let complaint = sent.as_ref().err().filter(|_| tries == 0).map(|Failure { why, .. }| {
            format!("warning: {} did not take a notice, which will be sent again: {why}", origin_of(&url))
        });
        let stored = self.stores.with(move |store| {
            let Err(Failure { why, is_refused, asked_pause }) = sent else { return Ok(store.remove_notice(key)?) };
            let pause = (FIRST_PAUSE * (1 << tries.min(16))).max(asked_pause.unwrap_or_default()).min(longest_pause);
            Ok(store.postpone_notice(key, now_ms() + pause.as_millis() as u64, &why, is_refused)?)
        });
        if stored.await.is_err() {
            // It is still due, and must not be sent without pause.
            sleep(longest_pause).await;
        }
        (key, complaint)
    }

    /// Never ends.
    async fn keep_sending(&self, subjects: &str, longest_pause: Duration, say: fn(&str)) {
        let (mut sending, mut keys) = (FuturesUnordered::new(), HashSet::new());
        loop {
            let subjects = subjects.to_owned();
            let due = self.stores.with(move |store| Ok(store.notices_in_line(&subjects, 2 * AT_ONCE)?)).await;
            for notice in due.unwrap_or_default() {
                if keys.len() < AT_ONCE && keys.insert(notice.key) {
                    sending.push(self.try_once(notice, longest_pause));
                }
            }
            tokio::select! {
                Some((key, complaint)) = sending.next() => {
                    keys.remove(&key);
                    complaint.iter().for_each(|line| say(line));
                }
                () = sleep(LOOK_AGAIN) => {}
            }
        }
    }

    /// Sends those of monitors, each for a day. Never ends.
    pub(crate) async fn serve(&self, say: fn(&str)) {
        let expiring = async {
            loop {
                sleep(Duration::from_secs(60)).await;
                let expired =
                    self.stores.with(|store| Ok(store.expire_notices(Monitor::SUBJECTS, DAY_MS, 7 * DAY_MS)?));
                for url in expired.await.unwrap_or_default() {
                    say(&format!("error: {} has not taken a notice for a day, so it is dropped", origin_of(&url)));
                }
            }
        };
        tokio::join!(self.keep_sending(Monitor::SUBJECTS, SERVERS_LONGEST_PAUSE, say), expiring);
    }

    /// Sends those of one command, for a minute at most. Gives a sentence for each receiver that has not taken its own.
    pub async fn deliver(&self, subject: &str, say: fn(&str)) -> Result<Vec<String>> {
        let waiting = async {
            let began = Instant::now();
            loop {
                sleep(Duration::from_millis(10)).await;
                let subject = subject.to_owned();
                let left = self.stores.with(move |store| Ok(store.undelivered(&subject)?)).await?;
                if left.is_empty() || began.elapsed() >= COMMANDS_PATIENCE {
                    return Ok::<_, Refusal>(left);
                }
            }
        };
        let left = tokio::select! {
            left = waiting => left?,
            () = self.keep_sending(subject, COMMANDS_LONGEST_PAUSE, say) => Vec::new(),
        };
        let tell = |Undelivered { url, error, .. }| {
            format!("{} has not taken the notice in a minute: {}", origin_of(&url), error.unwrap_or_default())
        };
        Ok(left.into_iter().map(tell).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_base64_with_or_without_its_prefix() {
        let [with, without] =
            ["whsec_c2VjcmV0", "c2VjcmV0"].map(|it| signature(&signing_key(it).unwrap(), "a", 1, "{}"));
        assert_eq!(with, without);
        for secret in ["whsec_", "my password"] {
            assert!(signing_key(secret).err().unwrap().message.contains("base64"));
        }
    }
}
