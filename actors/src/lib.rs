//! Internal to tabwarden, with no stable API: the actors that run an attempt.
