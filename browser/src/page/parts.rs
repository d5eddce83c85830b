//! A page's operations, grouped by job. Each group is a view of the page, with its methods in a module of its own.

use super::Page;

macro_rules! parts {
    ($($(#[$doc:meta])* $name:ident: $Part:ident,)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy)]
            pub(crate) struct $Part<'a> {
                pub(super) page: &'a Page,
            }
        )*

        impl Page {
            $(pub(crate) fn $name(&self) -> $Part<'_> {
                $Part { page: self }
            })*
        }
    };
}

parts! {
    /// Pictures and documents of it.
    capture: Capture,
    /// The commands that a script sends.
    devtools: DevTools,
    /// Applying the browser's events to its state.
    events: Events,
    /// What a lease holder adds to it, and its removal.
    handover: Handover,
    /// Its held requests.
    interception: Interception,
    /// Loading documents, and waiting for them.
    navigation: Navigation,
    /// The operations that are one function run in a frame.
    operations: Operations,
    /// Finding the JavaScript context in which code is to run.
    realms: Realms,
    /// Its reuse by another execution.
    recycling: Recycling,
    /// Its preparation before it runs anything.
    setup: Setup,
}
