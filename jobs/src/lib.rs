//! Internal to tabwarden, with no stable API: inputs, the store, retries, crawling and exports.
