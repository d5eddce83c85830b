//! The pages that an attempt has loaded, and whether they let it complete. It knows no tabs' actors and does no I/O.

mod judge;
mod log;

use tabwarden_protocol::{Fault, syscall::Headers};
use url::Url;

pub use self::{
    judge::{Rules, http_error},
    log::LoadLog,
};

/// One response that a tab showed or a fetch gave, with what the script has done about it.
#[derive(Clone)]
struct Load {
    /// The browser's id of the request and its document, or one of ours.
    id: String,
    /// A page and those that it forwards to have one number.
    chain: u64,
    /// The address with which the chain began.
    asked: Url,
    url: Url,
    is_own: bool,
    status: u16,
    headers: Headers,
    content: Content,
    /// Why its body is not whole.
    cut_off: Option<Fault>,
    /// Whose challenge it is.
    challenge: Option<&'static str>,
    has_password_field: bool,
    /// False for a page that forwarded before it was read, or that came by itself and was never touched.
    counts: bool,
    was_read: bool,
    was_status_read: bool,
    /// The script has clicked or typed there, which may be what makes it navigate.
    was_acted_on: bool,
    /// The script has typed or posted there, or has made it lead on, so it knows where it is.
    was_signed_in_at: bool,
    /// Code of the script's has run in it, which may be what makes it navigate.
    ran_code: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Page,
    Empty,
    /// A download, or a fetched body that is not text.
    File,
}

/// A response, before the log knows its place.
pub struct Answered {
    pub id: String,
    pub url: Url,
    pub status: u16,
    pub headers: Headers,
    pub content: Content,
}
