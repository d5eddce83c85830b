//! The bridge from `js/core` to the guest process, as `js/core/native.d.ts` describes it. Scripts cannot import it, and it
//! would give them no authority: the supervisor checks every frame.

use std::time::{Duration, Instant};

use rquickjs::{Ctx, Error, Exception, Object, Result, Value, function::Func};
use serde_json::value::RawValue;
use tabwarden_protocol::{
    Code, ConsoleLevel, Fault, Program,
    json::Json,
    wire::{CallId, GuestFrame, SupervisorFrame, max_frame_bytes},
};

use super::{
    State,
    modules::{self, INTERNAL, require},
    state::{Failure, ScriptEnd},
    timers::TimerId,
};

/// More than a frame's own fields take.
const FRAME_FIELDS_BYTES: usize = 128;

/// A control character takes this many bytes in JSON.
const WORST_ESCAPE: usize = 6;

/// While QuickJS builds JSON it holds several copies, at up to two bytes a character.
const JSON_WORKING_FACTOR: usize = 6;

pub fn install<'js>(native: &Object<'js>) -> Result<()> {
    native.set("require", Func::from(|ctx: Ctx<'js>, path: String| require(&ctx, &path)))?;
    native.set("evaluate", Func::from(evaluate))?;
    native.set("locate", Func::from(|ctx: Ctx<'js>, stack: String| State::of(&ctx).engine.locate(&stack)))?;
    native.set("exportsOf", Func::from(exports_of))?;
    native.set("factory", Func::from(|ctx: Ctx<'js>, name: String| modules::factory(&ctx, &name)))?;
    native.set("resolve", Func::from(resolve))?;
    native.set("sourceOf", Func::from(source_of))?;
    native.set("pathOf", Func::from(|ctx: Ctx<'js>, name: String| State::of(&ctx).engine.script.path_of(&name)))?;
    native.set("needJob", Func::from(|ctx: Ctx<'js>| State::need_job(&ctx).map(drop)))?;
    native.set("random", Func::from(|ctx: Ctx<'js>| State::need_job(&ctx).map(|_| fastrand::f64())))?;
    native.set("toJson", Func::from(to_json))?;
    native.set("call", Func::from(call))?;
    native.set("callAndWait", Func::from(call_and_wait))?;
    native.set("abandon", Func::from(|ctx: Ctx<'js>, id: CallId| queue(&ctx, &GuestFrame::Abandon { id })))?;
    native.set("notify", Func::from(notify))?;
    native.set("print", Func::from(print))?;
    native.set("setTimer", Func::from(set_timer))?;
    native.set("unhandled", Func::from(|ctx: Ctx<'js>| Vec::from_iter(State::of(&ctx).first_unhandled())))?;
    native.set("finish", Func::from(finish))
}

fn throw(ctx: &Ctx, fault: Fault) -> Error {
    let error = Exception::from_message(ctx.clone(), &fault.message);
    match error.and_then(|error| error.set("code", &*fault.code.0).map(|()| error)) {
        Ok(error) => error.throw(),
        Err(error) => error,
    }
}

fn too_large(ctx: &Ctx, what: &str) -> Error {
    throw(ctx, Fault::too_large(what, State::of(ctx).engine.limits.result_bytes()))
}

fn queue(ctx: &Ctx, frame: &GuestFrame) -> Result<()> {
    Ok(State::of(ctx).engine.link.borrow_mut().queue(frame)?)
}

fn raw(ctx: &Ctx, json: String) -> Result<Json> {
    RawValue::from_string(json).map_err(|error| Exception::throw_type(ctx, &error.to_string()))
}

fn evaluate<'js>(ctx: Ctx<'js>, source: String, label: String) -> Result<Value<'js>> {
    modules::evaluate(&ctx, source, &label.replace(INTERNAL, " ").replace(char::is_control, " "))
}

fn exports_of<'js>(ctx: Ctx<'js>, name: String) -> Result<Object<'js>> {
    modules::exports_of(&ctx, &name.replace(INTERNAL, " "))
}

fn resolve<'js>(ctx: Ctx<'js>, importer: String, specifier: String) -> Result<Value<'js>> {
    match State::of(&ctx).engine.script.resolve(&importer, &specifier) {
        Ok(target) => ctx.json_parse(serde_json::json!(target).to_string()),
        Err(reason) => Err(throw(&ctx, Fault::new(Code("MODULE_NOT_FOUND".into()), reason))),
    }
}

/// Of the script's file that the guest sees at `path`.
fn source_of(ctx: Ctx, path: String) -> Option<String> {
    let engine = &State::of(&ctx).engine;
    let Program::Script { files, .. } = &*engine.program else { return None };
    let last = path.rsplit('/').next()?;
    let found = files.iter().find(|(name, _)| name.ends_with(last) && engine.script.path_of(name) == path)?;
    Some(found.1.trim_start_matches('\u{feff}').to_owned())
}

/// `JSON.stringify`, with room to work in: a value that is too large is that, and not a full heap.
fn to_json<'js>(ctx: Ctx<'js>, value: Value<'js>, what: String) -> Result<Option<rquickjs::String<'js>>> {
    let state = State::of(&ctx);
    let headroom = state.engine.limits.result_bytes().as_usize().saturating_mul(JSON_WORKING_FACTOR);
    state.budget.with_headroom(headroom, || ctx.json_stringify(value)).unwrap_or_else(|| Err(too_large(&ctx, &what)))
}

fn call(ctx: Ctx, op: String, params: String, site: Option<String>) -> Result<CallId> {
    let engine = &State::need_job(&ctx)?.engine;
    if op.len() + params.len() + site.as_ref().map_or(0, String::len) + FRAME_FIELDS_BYTES
        > max_frame_bytes(&engine.limits)
    {
        return Err(too_large(&ctx, &format!("the parameters of {op}")));
    }
    engine.last_call.update(|id| id.wrapping_add(1));
    let id = engine.last_call.get();
    queue(&ctx, &GuestFrame::Call { id, op, params: raw(&ctx, params)?, site })?;
    Ok(id)
}

/// Blocks the script until the reply. Other frames wait their turn.
fn call_and_wait<'js>(ctx: Ctx<'js>, op: String, params: String, site: Option<String>) -> Result<Value<'js>> {
    let (id, state) = (call(ctx.clone(), op, params, site)?, State::of(&ctx));
    loop {
        let frame = state.engine.link.borrow_mut().receive(usize::MAX, state.budget.deadline())?;
        match frame {
            Some(SupervisorFrame::Reply { id: answered, outcome }) if answered == id => {
                return ctx.json_parse(outcome.map_err(|fault| throw(&ctx, fault))?.get());
            }
            Some(frame) => state.backlog.borrow_mut().push_back(frame),
            None => state.budget.ensure_left(&ctx)?,
        }
    }
}

fn notify(ctx: Ctx, notice: String) -> Result<()> {
    State::need_job(&ctx)?;
    let notice = serde_json::from_str(&notice).map_err(|error| Exception::throw_type(&ctx, &error.to_string()))?;
    // Written at once, since the supervisor may be about to end the attempt for want of it.
    Ok(State::of(&ctx).engine.link.borrow_mut().send(&GuestFrame::Notice(notice))?)
}

/// Whether there is room for more.
fn print(ctx: Ctx, level: String, mut text: String) -> Result<bool> {
    let state = State::need_job(&ctx)?;
    let Some(left) = state.console_bytes_left.get() else { return Ok(false) };
    let limits = &state.engine.limits;
    let level = serde_json::from_value(level.into()).unwrap_or(ConsoleLevel::Log);
    // Written at once, since the next thing that the script does may get it killed.
    let send = |level, text| state.engine.link.borrow_mut().send(&GuestFrame::Console { level, text });
    // The line's end counts too, or empty lines would be free.
    state.console_bytes_left.set(left.checked_sub(text.len() + 1));
    text.truncate(text.floor_char_boundary(left));
    let piece_bytes = (max_frame_bytes(limits) - FRAME_FIELDS_BYTES) / WORST_ESCAPE;
    let mut unsent = (left > 0).then_some(text.as_str());
    while let Some(text) = unsent {
        let (piece, rest) = text.split_at(text.floor_char_boundary(piece_bytes));
        send(level, piece.to_owned())?;
        unsent = (!rest.is_empty()).then_some(rest);
    }
    let full = state.console_bytes_left.get().is_none();
    if full {
        send(ConsoleLevel::Warn, limits.console_bytes().exceeded("further output is dropped: the console"))?;
    }
    Ok(!full)
}

fn set_timer(ctx: Ctx, id: TimerId, delay_ms: Option<u32>) -> Result<()> {
    let state = State::need_job(&ctx)?;
    let mut timers = state.timers.borrow_mut();
    match delay_ms {
        Some(delay) => timers.set(id, Instant::now() + Duration::from_millis(delay.into())),
        None => timers.clear(id),
    }
    Ok(())
}

fn finish<'js>(ctx: Ctx<'js>, ending: Object<'js>) -> Result<()> {
    let state = State::need_job(&ctx)?;
    let (result, pages): (Option<String>, Option<String>) = (ending.get("result")?, ending.get("pages")?);
    let limit = state.engine.limits.result_bytes().as_usize();
    if result.iter().chain(&pages).map(String::len).sum::<usize>() > limit {
        return Err(too_large(&ctx, if pages.is_some() { "the result, with its page records," } else { "the result" }));
    }
    let failure = ending.get::<_, Option<Object>>("failure")?.map(|failure| -> Result<_> {
        let code = Code(failure.get::<_, String>("code")?.into());
        Ok(Failure { code, message: failure.get("message")?, site: failure.get("site")? })
    });
    let ending = ScriptEnd {
        result: result.map(|json| raw(&ctx, json)).transpose()?,
        failure: failure.transpose()?,
        pages: pages.map(|json| raw(&ctx, json)).transpose()?,
    };
    state.ending.borrow_mut().get_or_insert(ending);
    Ok(())
}
