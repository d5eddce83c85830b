//! Comparing two PNG pictures as a person would see them. They are decoded here, inside the jail.

use std::io::Cursor;

use dify::diff::get_results;
use image::{ImageFormat, ImageReader, RgbaImage};
use rquickjs::{Ctx, Exception, Object, Result, TypedArray, function::Func};

use crate::runtime::{Charge, State};

/// The square of the largest distance between two colours in YIQ, of which a threshold is a share.
const LARGEST_DISTANCE: f32 = 35_215.0;
/// How much of an unchanged pixel shows in the picture of the difference.
const FAINT: f32 = 0.1;

pub fn install<'js>(native: &Object<'js>) -> Result<()> {
    native.set("compare", Func::from(compare))
}

fn compare<'js>(
    ctx: Ctx<'js>,
    expected: TypedArray<'js, u8>,
    actual: TypedArray<'js, u8>,
    threshold: f32,
) -> Result<Object<'js>> {
    // SAFETY: no JavaScript runs before they are copied, so neither buffer can be detached or resized.
    let files = unsafe { [expected.as_bytes(), actual.as_bytes()] }.map(|bytes| bytes.unwrap_or_default().to_vec());
    let reader = |at: usize| ImageReader::with_format(Cursor::new(&files[at]), ImageFormat::Png);
    let broken =
        |error: image::ImageError| Exception::throw_message(&ctx, &format!("a picture cannot be read as PNG: {error}"));
    let sizes = [reader(0).into_dimensions().map_err(broken)?, reader(1).into_dimensions().map_err(broken)?];
    let answer = Object::new(ctx.clone())?;
    answer.set("sizes", Vec::from(sizes.map(|(width, height)| vec![width, height])))?;
    if sizes[0] != sizes[1] {
        return Ok(answer);
    }
    let mut charge = Charge::new(State::of(&ctx).budget.clone());
    charge.add(&ctx, (sizes[0].0 as usize).saturating_mul(sizes[0].1 as usize).saturating_mul(3 * size_of::<u32>()))?;
    let decode = |at| reader(at).decode().map(|picture| picture.into_rgba8()).map_err(broken);
    let limit = LARGEST_DISTANCE * threshold * threshold;
    let (different, difference): (_, RgbaImage) =
        get_results(decode(0)?, decode(1)?, limit, true, Some(FAINT), &None, &None).unwrap_or_default();
    answer.set("different", different)?;
    if different > 0 {
        let mut png = Cursor::new(Vec::new());
        difference.write_to(&mut png, ImageFormat::Png).map_err(broken)?;
        answer.set("difference", TypedArray::<u8>::new_copy(ctx.clone(), png.into_inner())?)?;
    }
    Ok(answer)
}
