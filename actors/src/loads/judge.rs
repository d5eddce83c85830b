//! The one place that says whether a load lets its attempt complete.

use tabwarden_egress::retry_after;
use tabwarden_protocol::{Attempt, Cause, Code, Fault, PageChecks, Reason, sign_in, syscall::Headers};

use super::{Content, Load};

/// What the verdict depends on, besides the load.
#[derive(Clone, Default)]
pub struct Rules {
    pub checks: PageChecks,
    pub accept_status: Vec<u16>,
    pub is_last_attempt: bool,
    pub has_other_proxies: bool,
    /// A setup script can sign in again.
    pub can_sign_in: bool,
    /// A person at the browser may sign in, or pass a challenge, while the script waits.
    pub has_user: bool,
    /// The session is kept, so its next script may be the one that signs in.
    pub is_kept: bool,
}

impl Rules {
    pub fn of(attempt: &Attempt, has_user: bool) -> Self {
        Self {
            checks: attempt.plan.page_checks,
            accept_status: attempt.plan.accept_status.clone(),
            is_last_attempt: attempt.is_last,
            has_other_proxies: attempt.identity.has_other_proxies,
            can_sign_in: attempt.identity.is_renewable,
            has_user,
            is_kept: attempt.session.is_kept(),
        }
    }

    pub(super) fn accepts(&self, status: u16) -> bool {
        self.accept_status.contains(&status)
    }

    pub(super) fn judge(&self, load: &Load) -> Option<Fault> {
        let Load { url, status, is_own, was_status_read, .. } = load;
        if self.checks == PageChecks::Off {
            return None;
        }
        if let Some(provider) = load.challenge.filter(|_| *is_own || !was_status_read) {
            let message = format!(
                "{url:.200} answered with a challenge for robots ({provider}, HTTP {status}); \
                 slow down with --delay, or ask the site for access"
            );
            return Some(
                Fault::new(Code::BLOCKED, message).with_reason(Reason::Forbidden).caused_by(transient(&load.headers)),
            );
        }
        if let Some(fault) = &load.cut_off {
            return Some(fault.clone());
        }
        if is_error(*status) {
            return self.judge_status(load).filter(|_| !self.accepts(*status));
        }
        if self.checks != PageChecks::All {
            return None;
        }
        if load.content != Content::Page && load.was_read && !was_status_read {
            return Some(not_a_page(load));
        }
        (self.suspects_sign_in(load) && load.has_password_field).then(|| {
            let message = format!(
                "{:.200} led to the sign-in page {url:.200}; sign in with --profile or --setup, \
                 or if that page is data, pass --accept-status 401",
                load.asked
            );
            Fault::new(Code::LOGIN_REQUIRED, message).with_reason(Reason::SignInPage)
        })
    }

    /// Whether a password field would make it a sign-in page that stands in for the job's own.
    pub(super) fn suspects_sign_in(&self, load: &Load) -> bool {
        self.checks == PageChecks::All
            && !self.is_kept
            && load.is_own
            && !load.was_signed_in_at
            && !self.accepts(401)
            && sign_in::is_redirect_to_it(&load.asked, &load.url)
    }

    fn judge_status(&self, load: &Load) -> Option<Fault> {
        let Load { url, status, headers, is_own, was_status_read, .. } = load;
        let error = || {
            let fault = http_error(url.as_str(), *status, headers);
            // The page of a server's own failure is hardly ever data.
            if matches!(status, 429 | 500..) {
                return fault;
            }
            Fault { message: format!("{fault}; if that page is data, pass --accept-status {status}"), ..fault }
        };
        match (is_own, *status) {
            (true, 429 | 503) => Some(error()),
            (true, 500..) if !self.is_last_attempt => Some(error()),
            (_, 429 | 500..) => (!was_status_read).then(error),
            (false, _) => None,
            // What the script read is the page that bans this proxy.
            (true, 403) if self.has_other_proxies => Some(error().with_reason(Reason::Forbidden).transient()),
            (true, _) if self.checks != PageChecks::All => None,
            (true, 401) if self.can_sign_in => {
                let message = format!("HTTP 401 from {url:.200}; check that --setup signs in");
                Some(Fault::new(Code::LOGIN_REQUIRED, message).with_reason(Reason::SignInPage))
            }
            (true, _) => (!was_status_read).then(error),
        }
    }
}

/// A redirect that is still here was not followed: it had no `Location`.
pub(super) fn is_error(status: u16) -> bool {
    status >= 300 && status != 304
}

fn transient(headers: &Headers) -> Cause {
    Cause::Transient { retry_after: headers.get("retry-after").and_then(|value| retry_after(value)) }
}

pub fn http_error(url: &str, status: u16, headers: &Headers) -> Fault {
    let fault = Fault::new(Code::HTTP_ERROR, format!("HTTP {status} from {url:.200}"));
    if matches!(status, 429 | 500..) { fault.caused_by(transient(headers)) } else { fault }
}

pub(super) fn not_a_page(Load { url, status, headers, content, .. }: &Load) -> Fault {
    let kind = headers.get("content-type").and_then(|kind| kind.split(';').next()).unwrap_or("no type");
    let message = match content {
        Content::File => {
            format!("{url:.200} is a file ({kind:.100}), not a page; save it with sys.download({{ url }})")
        }
        _ => format!("{url:.200} has no content (HTTP {status}, {kind:.100}), so there is no page to read"),
    };
    Fault::new(Code::NOT_A_PAGE, message)
}
