//! Parameters that a call would not use: those that it does not know, and those that another one overrides.

use super::{
    Audience, Cdp, CdpAction, Download, Eval, Fetch, FetchAs, ImageFormat, Param, Screenshot, Spec, Syscall, WaitFor,
};
use crate::Fault;

/// Refuses the parameter at `path`, such as `clip.scale`. A façade's own calls may carry more than the supervisor reads.
pub(super) fn refuse_unknown(op: &str, path: &str) -> Result<(), Fault> {
    let is_called = |spec: &&Spec| spec.name == op && spec.audience == Audience::Script;
    let Some(Spec { params, .. }) = Syscall::specs().find(is_called) else { return Ok(()) };
    let has_field = |param: &&Param| [":", "?:"].iter().any(|colon| param.kind.contains(&format!(" {path}{colon}")));
    let is_parent = |param: &&Param| path.split_once('.').is_some_and(|(parent, _)| parent == param.script_name());
    let advice = if let Some(owner) = params.iter().find(has_field) {
        format!("it belongs in `{0}`, as in {{ {0}: {{ {path}: … }} }}", owner.script_name())
    } else if let Some(parent) = params.iter().find(is_parent) {
        format!("`{}` is {}", parent.script_name(), parent.kind)
    } else {
        let names: Vec<_> = params.iter().map(Param::script_name).chain(["timeoutMs".to_owned()]).collect();
        format!("its parameters are {}", names.join(", "))
    };
    Err(Fault::bad_input(format!("sys.{op} has no parameter `{path:.60}`; {advice}")))
}

/// The first of these parameters that was given.
macro_rules! first_given {
    ($call:ident: $($field:ident = $name:literal),+) => {
        [$($call.$field.as_ref().map(|_| $name)),+].into_iter().flatten().next()
    };
}

/// A parameter that would have no effect, with the reason and the next step.
type Ignored = Option<(&'static str, &'static str)>;

fn unless(is_used: bool, name: Option<&'static str>, why: &'static str) -> Ignored {
    name.filter(|_| !is_used).zip(Some(why))
}

pub(super) fn of_eval(call: &Eval) -> Ignored {
    unless(
        call.code.is_none(),
        first_given!(call: source = "source"),
        "it is another name for `code`; give one of them",
    )
}

pub(super) fn of_wait(call: &WaitFor) -> Ignored {
    let emulation = [("code", &call.code), ("selector", &call.selector), ("text", &call.text)];
    let mut given = emulation.iter().filter(|(_, value)| value.as_ref().is_some_and(|text| !text.trim().is_empty()));
    Some((given.nth(1)?.0, "give one of `code`, `selector` and `text`; `code` can test several things"))
}

pub(super) fn of_fetch(call: &Fetch) -> Ignored {
    let of_page = first_given!(call: tab_id = "tabId", frame_id = "frameId", document_id = "documentId", expected_url = "expectedUrl");
    let of_session = first_given!(call: context_id = "contextId");
    unless(
        call.r#as == Some(FetchAs::Page),
        of_page,
        "only a fetch by the page uses a tab; add as: 'page', or remove it",
    )
    .or(unless(
        call.r#as != Some(FetchAs::Page),
        first_given!(call: max_redirects = "maxRedirects"),
        "a page's fetch follows every redirect; use as: 'session', or remove it",
    ))
    .or(unless(call.r#as == Some(FetchAs::Session), of_session, "add as: 'session', or remove it"))
}

pub(super) fn of_cdp(call: &Cdp) -> Ignored {
    let action = call.action.unwrap_or(CdpAction::Send);
    let command = first_given!(call: method = "method", params = "params");
    let tab = first_given!(call: tab_id = "tabId", target_id = "targetId");
    let clear = (call.clear == Some(true)).then_some("clear");
    unless(action == CdpAction::Send, command, "this `action` sends no command; make two calls")
        .or(unless(action == CdpAction::Events, clear, "add action: 'events', or remove it"))
        .or(unless(action != CdpAction::Targets, tab, "`targets` lists every tab; filter its result"))
        .or(unless(call.target_id.is_none(), call.tab_id.map(|_| "tabId"), "give it or `targetId`, not both"))
}

pub(super) fn of_download(call: &Download) -> Ignored {
    unless(call.base64.is_none(), first_given!(call: url = "url"), "give it or `base64`, not both")
}

pub(super) fn of_screenshot(call: &Screenshot) -> Ignored {
    let has_quality = call.format == Some(ImageFormat::Jpeg) && call.quality <= Some(100);
    let full_page = (call.full_page == Some(true)).then_some("fullPage");
    unless(
        has_quality,
        first_given!(call: quality = "quality"),
        "it is for JPEG alone, from 0 to 100; add format: 'jpeg', or remove it",
    )
    .or(unless(call.clip.is_none(), full_page, "`clip` is already measured on the whole page; give one of them"))
}
