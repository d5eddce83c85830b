//! Which addresses belong together.

use url::{Host, Url};

/// Whether both are on one registrable domain, as `www.example.co.uk` and `cdn.example.co.uk` are, or on one host.
pub fn same_site(one: &Url, other: &Url) -> bool {
    match (one.host(), other.host()) {
        (Some(Host::Domain(one)), Some(Host::Domain(other))) => {
            psl::domain_str(one).unwrap_or(one) == psl::domain_str(other).unwrap_or(other)
        }
        (one, other) => one.is_some() && one == other,
    }
}
