//! Encodings for `TextEncoder` and `TextDecoder`.

use std::cell::RefCell;

use encoding_rs::{DecoderResult, Encoding};
use rquickjs::{Ctx, Function, Object, Result, TypedArray, function::Func};

pub fn install<'js>(native: &Object<'js>) -> Result<()> {
    native.set("encode", Func::from(|ctx: Ctx<'js>, text: String| TypedArray::<u8>::new_copy(ctx, text)))?;
    native
        .set("encodingName", Func::from(|label: String| encoding(&label).map(|it| it.name().to_ascii_lowercase())))?;
    native.set("decoder", Func::from(decoder))
}

fn encoding(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// A function from bytes to text, which keeps a cut character for its next call until it is told of the last.
/// When `fatal`, malformed bytes give no text.
fn decoder<'js>(ctx: Ctx<'js>, label: String, fatal: bool, keep_bom: bool) -> Result<Function<'js>> {
    let encoding = encoding(&label).unwrap_or(encoding_rs::UTF_8);
    let fresh = move || match keep_bom {
        true => encoding.new_decoder_without_bom_handling(),
        false => encoding.new_decoder_with_bom_removal(),
    };
    let current = RefCell::new(fresh());
    Function::new(ctx, move |bytes: TypedArray<'js, u8>, last: bool| {
        let mut decoder = current.borrow_mut();
        // SAFETY: no JavaScript runs, so the buffer can be neither detached nor resized, while the slice is in use.
        let bytes = unsafe { bytes.as_bytes() }.unwrap_or_default();
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len())?);
        let whole = if fatal {
            decoder.decode_to_string_without_replacement(bytes, &mut text, last).0 == DecoderResult::InputEmpty
        } else {
            let _ = decoder.decode_to_string(bytes, &mut text, last);
            true
        };
        if last || !whole {
            *decoder = fresh();
        }
        whole.then_some(text)
    })
}
