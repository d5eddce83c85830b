//! The native halves of the web's APIs in `js/web`. Each `install` fills the object that a `native-*.d.ts` describes.

pub mod dom;
pub mod intl;
pub mod pictures;
pub mod text;
pub mod url;
