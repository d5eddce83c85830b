//! Screenshots and PDFs.

use crate::PageStatus;
use chromiumoxide_cdp::cdp::browser_protocol::page::{
    CaptureScreenshotFormat, CaptureScreenshotParams, GetLayoutMetricsParams, Viewport,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use tabwarden_protocol::{
    Code, Evidence, Fault,
    syscall::{Clip, ImageFormat, Screenshot},
};
use tokio::time::{Instant, timeout_at};

use super::Capture;
use crate::allow_list::admit;

const MAX_JPEG_SIDE: f64 = 65_500.0;
const GLIMPSE_QUALITY: i64 = 60;
const MAX_GLIMPSE_BYTES: usize = 2 << 20;

#[derive(Deserialize)]
struct Captured {
    data: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metrics {
    css_content_size: Clip,
    css_visual_viewport: Visible,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Visible {
    page_x: f64,
    page_y: f64,
    client_width: f64,
    client_height: f64,
}

impl Visible {
    fn holds(&self, area: Clip) -> bool {
        area.x >= self.page_x
            && area.y >= self.page_y
            && area.x + area.width <= self.page_x + self.client_width
            && area.y + area.height <= self.page_y + self.client_height
    }
}

impl Capture<'_> {
    /// The picture, as base64.
    pub async fn screenshot(self, shot: &Screenshot) -> Result<String, Fault> {
        let jpeg = shot.format == Some(ImageFormat::Jpeg);
        let mut capture = CaptureScreenshotParams {
            format: Some(if jpeg { CaptureScreenshotFormat::Jpeg } else { CaptureScreenshotFormat::Png }),
            quality: jpeg.then(|| shot.quality.unwrap_or(90).min(100).into()),
            ..Default::default()
        };
        self.page.wait_until(|state| state.frames.by_number(0).map_or(Ok(()), |main| main.at_rest())).await?;
        if shot.full_page == Some(true) || shot.clip.is_some() {
            let metrics: Metrics = self.page.0.session.send(GetLayoutMetricsParams {}).decode().await?;
            let area @ Clip { x, y, width, height } = shot.clip.unwrap_or(metrics.css_content_size);
            let what = format!("a screenshot of {width} by {height} pixels");
            if width < 1.0 || height < 1.0 {
                return Err(Fault::bad_input(format!("{what} would be empty; give `clip` a width and a height")));
            }
            let density = self.page.0.context.options.emulation.features.device_scale_factor.unwrap_or(1.0);
            let scale = if shot.css_pixels == Some(true) { 1.0 / density } else { 1.0 };
            if width * height * (density * scale).powi(2) > self.page.limits().screenshot_pixels as f64 {
                return Err(Fault::too_large(&what, self.page.limits().screenshot_pixels()));
            }
            if jpeg && width.max(height) > MAX_JPEG_SIDE {
                return Err(Fault::new(
                    Code::TOO_LARGE,
                    format!("{what} passed JPEG's limit of {MAX_JPEG_SIDE} a side; use PNG"),
                ));
            }
            capture.capture_beyond_viewport = Some(!metrics.css_visual_viewport.holds(area));
            capture.clip = Some(Viewport { x, y, width, height, scale });
        }
        Ok(self.page.0.session.send(capture).decode::<Captured>().await?.data)
    }

    /// Whether there is a page to look at. A reused tab may still show that of the execution before.
    fn shows_own_page(self) -> bool {
        let is_current = {
            let state = self.page.state();
            state.started && !state.stale && state.gone.is_none()
        };
        is_current && self.page.url().starts_with("http")
    }

    /// The viewport as it is, even while it loads: a JPEG in base64.
    pub async fn preview(self, deadline: Instant) -> Option<String> {
        if self.shows_own_page() { self.glimpse(deadline).await } else { None }
    }

    async fn glimpse(self, deadline: Instant) -> Option<String> {
        if self.page.is_light() {
            return None;
        }
        let capture = CaptureScreenshotParams {
            format: Some(CaptureScreenshotFormat::Jpeg),
            quality: Some(GLIMPSE_QUALITY),
            ..Default::default()
        };
        let captured = timeout_at(deadline, self.page.0.session.send(capture).decode::<Captured>()).await;
        Some(captured.ok()?.ok()?.data).filter(|data| data.len() <= MAX_GLIMPSE_BYTES)
    }

    /// As much as the page gives by `deadline`.
    pub async fn evidence(self, deadline: Instant) -> Option<Evidence> {
        if self.shows_own_page() { self.snapshot(deadline).await } else { None }
    }

    pub async fn snapshot(self, deadline: Instant) -> Option<Evidence> {
        if self.page.is_stale() {
            return None;
        }
        let (screenshot, document) =
            tokio::join!(self.glimpse(deadline), timeout_at(deadline, self.page.operations().document_evidence()));
        Some(Evidence { url: self.page.url(), screenshot, ..document.ok().and_then(Result::ok).unwrap_or_default() })
    }

    /// The document, as base64.
    pub async fn pdf(self, params: Option<&RawValue>) -> Result<String, Fault> {
        const METHOD: &str = "Page.printToPDF";
        let mut params = admit(METHOD, params, self.page.limits())?;
        params.remove("transferMode");
        Ok(self.page.0.session.send_raw(METHOD, &params).decode::<Captured>().await?.data)
    }
}
