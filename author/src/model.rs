//! The user's model, over the OpenAI-compatible chat API.

use std::{
    env,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use serde::Serialize;
use serde_json::{Value, json};
use tabwarden_config::{Limit, Policy, Rule};
use tabwarden_egress::{Egress, EgressLog, Request, Route, proxy_from_environment, retry_after};
use tabwarden_protocol::syscall::HttpMethod;
use url::Url;

use crate::{Error, Result, Say};

const USUAL_BASE: &str = "https://api.openai.com/v1";
const USUAL_TIMEOUT: Duration = Duration::from_secs(300);
const TRIES: u32 = 4;
/// A rate limit counts by the minute, and pauses of 2, 4, 8, 16, 32 and 60 s outlast two.
const TRIES_WHEN_LIMITED: u32 = 7;
const LONGEST_OWN_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const REPLY_BYTES: Limit = Limit { name: "of a model's reply", value: 4 << 20 };

/// It has no `Debug`, since it holds the key.
pub struct Model {
    name: String,
    url: Url,
    key: Option<String>,
    proxy: Option<Url>,
    timeout: Duration,
    say: Say,
    /// Of prompts and of replies.
    tokens: [AtomicU64; 2],
}

#[derive(Clone, Serialize)]
pub(crate) struct Message {
    pub role: &'static str,
    pub content: String,
}

pub(crate) struct Reply {
    pub text: String,
    pub is_cut_off: bool,
}

enum ModelError {
    Permanent(String),
    Transient(String, Option<Duration>),
    RateLimited(String, Option<Duration>),
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A message's `content` is text, or a list of parts, of which some may be its reasoning.
fn text_of(content: &Value) -> String {
    let Value::Array(parts) = content else { return content.as_str().unwrap_or_default().to_owned() };
    let texts = parts.iter().filter(|part| matches!(part["type"].as_str(), None | Some("text" | "output_text")));
    texts.filter_map(|part| part["text"].as_str().or(part.as_str())).collect()
}

impl Model {
    /// Its address and key come from `OPENAI_BASE_URL` and `OPENAI_API_KEY`.
    pub fn new(name: &str, timeout: Option<Duration>, say: Say) -> Result<Self> {
        let (base, key) = (variable("OPENAI_BASE_URL"), variable("OPENAI_API_KEY"));
        if base.is_none() && key.is_none() {
            return Err(Error("set OPENAI_API_KEY, or OPENAI_BASE_URL for a model of your own".into()));
        }
        let url = Url::parse(base.as_deref().unwrap_or(USUAL_BASE)).ok().filter(|url| url.scheme().starts_with("http"));
        let mut url =
            url.ok_or_else(|| Error("OPENAI_BASE_URL must be a whole URL, such as http://localhost:8080/v1".into()))?;
        let folder = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{folder}/chat/completions"));
        Ok(Self {
            name: name.to_owned(),
            proxy: proxy_from_environment(&url),
            url,
            key,
            timeout: timeout.unwrap_or(USUAL_TIMEOUT),
            say,
            tokens: Default::default(),
        })
    }

    pub fn usage(&self) -> String {
        let [asked, answered] = self.tokens.each_ref().map(|count| count.load(Ordering::Relaxed));
        format!("Tokens used: {asked} in, {answered} out")
    }

    pub(crate) async fn ask(&self, messages: &[Message]) -> Result<Reply> {
        let body = json!({ "model": self.name, "messages": messages }).to_string();
        let mut tries = 0;
        loop {
            tries += 1;
            let silent = format!("gave no answer within {:?}; --model-timeout allows longer", self.timeout);
            let answer = tokio::time::timeout(self.timeout, self.exchange(body.clone())).await;
            let (why, pause) = match answer.unwrap_or(Err(ModelError::Permanent(silent))) {
                Ok(reply) => return Ok(reply),
                Err(ModelError::Permanent(why)) => (why, None),
                Err(ModelError::Transient(why, asked)) => {
                    (why, (tries < TRIES).then(|| asked.unwrap_or(Duration::from_millis(250 << tries))))
                }
                Err(ModelError::RateLimited(why, asked)) => {
                    let own = Duration::from_secs(1 << tries).min(LONGEST_OWN_PAUSE);
                    (why, (tries < TRIES_WHEN_LIMITED).then(|| asked.unwrap_or(own)))
                }
            };
            let Some(pause) = pause.filter(|pause| *pause <= LONGEST_PAUSE) else {
                return Err(Error(self.blame(&why)));
            };
            (self.say)(&format!("note: {}; trying again in {pause:?}", self.blame(&why)));
            tokio::time::sleep(pause).await;
        }
    }

    /// A server may quote the key that it refuses.
    fn without_key(&self, text: &str) -> String {
        self.key.iter().filter(|key| key.len() >= 8).fold(text.to_owned(), |text, key| text.replace(key, "[key]"))
    }

    fn blame(&self, why: &str) -> String {
        format!("the model at {} {why}", self.url.origin().ascii_serialization())
    }

    async fn exchange(&self, body: String) -> std::result::Result<Reply, ModelError> {
        // Allowing this origin alone keeps a redirect from taking the key elsewhere.
        let policy =
            Policy { allow: Rule::origin_of(&self.url).into_iter().collect(), only: true, ..Policy::default() };
        let client = Egress::system().client(Route {
            is_offline: false,
            policy: Arc::new(policy),
            upstream: self.proxy.clone(),
            insecure: false,
        });
        let mut headers = vec![("content-type".to_owned(), "application/json".to_owned())];
        headers.extend(self.key.iter().map(|key| ("authorization".to_owned(), format!("Bearer {key}"))));
        let request =
            Request { method: HttpMethod::Post, headers, body: Some(body.into()), ..Request::get(self.url.clone()) };
        let unreached = |fault| {
            ModelError::Transient(
                self.without_key(&format!("could not be reached ({fault}); check OPENAI_BASE_URL")),
                None,
            )
        };
        let mut response = client.fetch(request, &(), &EgressLog::default()).await.map_err(unreached)?;
        let text = self.without_key(&String::from_utf8_lossy(&response.bytes(REPLY_BYTES).await.map_err(unreached)?));
        let answer: Value = serde_json::from_str(&text).unwrap_or_default();
        // Gateways answer 200 as soon as they have passed the request on, and report a later error in the body.
        let error = [&answer["error"], &answer[0]["error"], &answer["choices"][0]["error"]]
            .into_iter()
            .find(|it| !it.is_null());
        let said = error.and_then(|error| error["message"].as_str().or(error.as_str())).unwrap_or(&text);
        let code = error.map_or(&Value::Null, |error| &error["code"]);
        let status = match (response.status, error) {
            (200..300, Some(_)) => {
                code.as_u64().or_else(|| code.as_str()?.parse().ok()).map_or(400, |code| code.max(400))
            }
            (status, _) => status.into(),
        };
        let refusal = |advice: &str| format!("answered {} ({:.400}){advice}", response.status, said.trim());
        let header = |name: &str| response.headers.get(name);
        let pause = header("retry-after-ms").and_then(|millis| millis.parse().ok()).map(Duration::from_millis);
        let pause = pause.or_else(|| retry_after(header("retry-after")?));
        match status {
            200..300 => {}
            401 | 403 => return Err(ModelError::Permanent(refusal("; check OPENAI_API_KEY"))),
            404 => {
                return Err(ModelError::Permanent(refusal("; check --model, and that OPENAI_BASE_URL ends as in /v1")));
            }
            429 if code != "insufficient_quota" => return Err(ModelError::RateLimited(refusal(""), pause)),
            408 | 409 | 500.. => return Err(ModelError::Transient(refusal(""), pause)),
            _ => return Err(ModelError::Permanent(refusal(""))),
        }
        for (count, name) in self.tokens.iter().zip(["prompt_tokens", "completion_tokens"]) {
            count.fetch_add(answer["usage"][name].as_u64().unwrap_or(0), Ordering::Relaxed);
        }
        let choice = &answer["choices"][0];
        let is_cut_off = choice["finish_reason"] == "length";
        match (text_of(&choice["message"]["content"]), choice["message"]["refusal"].as_str()) {
            _ if choice["finish_reason"] == "content_filter" => Err(ModelError::Permanent(
                "withheld its reply, because of its content filter; try another page, goal or model".into(),
            )),
            (_, Some(refusal)) if !refusal.is_empty() => {
                Err(ModelError::Permanent(format!("declined: {refusal:.400}")))
            }
            _ if !answer["choices"].is_array() => {
                Err(ModelError::Permanent(refusal(", which is no chat completion; check OPENAI_BASE_URL")))
            }
            (text, _) if text.trim().is_empty() && !is_cut_off => {
                Err(ModelError::Transient("gave an empty reply".into(), None))
            }
            (text, _) => Ok(Reply { text, is_cut_off }),
        }
    }
}

impl Reply {
    /// The last block of JavaScript, since a model that corrects itself puts the correction last.
    pub fn script(&self) -> Option<String> {
        let answer = self.text.rsplit("</think>").next()?;
        let (mut open, mut last) = (None::<(&str, bool, String)>, None);
        for line in answer.lines() {
            let bare = line.trim();
            let fence = &bare[..bare.len() - bare.trim_start_matches(['`', '~']).len()];
            match &mut open {
                Some((opening, ..)) if bare == fence && fence.starts_with(*opening) => {
                    last = open.take().filter(|(_, is_code, _)| *is_code).map(|(.., code)| code).or(last);
                }
                Some((.., code)) => code.extend([line, "\n"]),
                None if fence.len() >= 3 => {
                    let language = bare[fence.len()..].trim().to_lowercase();
                    open = Some((
                        fence,
                        ["", "js", "javascript", "ts", "typescript"].contains(&&*language),
                        String::new(),
                    ));
                }
                None => {}
            }
        }
        last.filter(|code| !code.trim().is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_is_the_last_whole_block_of_javascript() {
        for (text, script) in [
            ("Here:\n```js\nreturn 1\n```\nIt gives\n```json\n1\n```", Some("return 1\n")),
            ("<think>```js\nno\n```</think>\n````JavaScript\r\nreturn `\n```\n`\n````", Some("return `\n```\n`\n")),
            ("```\nfirst\n```\nOr rather:\n```ts\nsecond\n```", Some("second\n")),
            ("```js\nreturn [", None),
            ("I cannot.", None),
        ] {
            assert_eq!(Reply { text: text.into(), is_cut_off: false }.script().as_deref(), script, "{text}");
        }
    }
}
