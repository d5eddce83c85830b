//! Internal to tabwarden, with no stable API: the guard proxy and host-side fetch.
