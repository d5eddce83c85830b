//! `page` and `context`. Most cases are scripts under `page/`, which check themselves with `expect`.

use std::{thread::sleep, time::Duration};

use serde_json::{Map, Value, json};
use url::form_urlencoded;

use crate::harness::{Case, Reply, Request, Site, assert_contains};

fn answer(request: &Request) -> Reply {
    match request.path.as_str() {
        "/" => Reply::html("<title>Home</title>"),
        "/html" => {
            let query = request.target.trim_start_matches("/html?");
            Reply::html(form_urlencoded::parse(query.as_bytes()).next().unwrap().1)
        }
        "/echo" => {
            let sent = ["cookie", "content-type", "x-last"].into_iter().filter(|name| !request.header(name).is_empty());
            let headers: Map<_, _> = sent.map(|name| (name.to_owned(), request.header(name).into())).collect();
            let body = String::from_utf8_lossy(&request.body);
            let echo = json!({ "method": request.method, "url": request.target, "headers": headers, "body": body });
            Reply::new("application/json", echo.to_string())
        }
        "/redirect" => Reply::redirect("/"),
        "/report" => Reply::text("a,b").header("content-disposition", "attachment; filename=report.csv"),
        "/hang" => Reply::stall_after(""),
        "/slow-list" => Reply::html("<li>a<script src=/slow.js></script><li>b"),
        "/slow.js" => {
            sleep(Duration::from_millis(200));
            Reply::new("text/javascript", "")
        }
        _ => Reply::not_found(),
    }
}

/// Runs one of a file's cases, and gives its record. Its result has the names of them all.
pub fn run_case(file: &str, name: &str, engine: &str) -> Value {
    let (site, other) = (Site::new(answer), Site::at("127.0.0.2", answer));
    let script = format!("{}{file}await cases.{name}();\nreturn Object.keys(cases);", include_str!("page/prelude.js"));
    let other_input = format!("other={}", other.origin);
    let arguments = ["--url", &site.origin, "--allow", &other.origin, "--set", &other_input, "--engine", engine];
    Case::new().job(&script, &arguments)
}

/// A test for each case of a file. A case that is not listed fails the others. It passes on Chromium and on the light
/// engines that are named after it, and any other must refuse it.
macro_rules! cases {
    ($file:literal: $($name:ident $(on $($light:ident)+)?,)*) => {
        const NAMES: &[&str] = &[$(stringify!($name)),*];
        $(#[test]
        fn $name() {
            for engine in ["chromium", "lightpanda", "html"] {
                let record = $crate::page::run_case(include_str!($file), stringify!($name), engine);
                match ["chromium" $($(, stringify!($light))+)?].contains(&engine) {
                    true => assert_eq!(record["result"], serde_json::json!(NAMES), "{engine}: {}", record["error"]),
                    false => assert_eq!(record["errorCode"], "NEEDS_BROWSER", "{engine}: {}", record["error"]),
                }
            }
        })*
    };
}
pub(crate) use cases;

mod locators {
    cases! { "page/locators.js":
        selector_engines_agree_on_a_list,
        combinators_cross_shadow_roots,
        locators_combine on lightpanda html,
        roles_names_and_states_make_a_snapshot on lightpanda html,
        frames_are_entered_and_followed_when_replaced,
        a_frame_without_scripts_can_be_used,
        handles_stand_for_elements_and_objects,
        values_that_json_lacks_cross_both_ways on lightpanda,
        a_page_that_breaks_its_built_ins_is_still_driven,
        waits_outlast_a_navigation,
        bad_arguments_name_the_field_and_the_fix,
        what_is_lacking_is_unsupported_by_name on lightpanda html,
    }
}

mod actions {
    cases! { "page/actions.js":
        a_timeout_says_what_the_element_lacked,
        a_click_waits_for_a_scripted_animation_to_end,
        a_click_never_reaches_what_slips_in_front,
        a_cover_over_a_frame_is_named,
        actions_on_a_busy_page_do_not_land_after_their_timeout,
        clicks_carry_their_buttons_counts_and_modifiers,
        a_click_waits_for_the_page_that_it_opens,
        keys_edit_text,
        the_clipboard_is_the_scripts_own,
        form_controls_take_values,
        text_for_an_inert_field_goes_nowhere_else,
        files_reach_inputs_and_choosers,
        dragging_works_for_html_drags_and_for_the_mouse,
        pictures_and_pdfs_have_the_size_asked_for,
    }
}

mod network {
    cases! { "page/network.js":
        the_default_tab_loads_for_whatever_needs_it on lightpanda,
        history_and_load_events_follow_navigations on lightpanda,
        the_url_is_current_after_a_move_within_the_document on lightpanda html,
        content_scripts_styles_and_media_can_be_set,
        requests_and_redirects_are_reported on lightpanda,
        routes_abort_fulfil_and_continue on lightpanda,
        context_settings_reach_new_pages_and_popups,
        dialogs_console_and_errors_are_heard,
        a_page_can_call_the_script,
        a_download_is_saved,
        requests_from_the_script_share_the_cookies,
    }
}

#[test]
fn an_uncaught_timeout_names_the_call_the_locator_and_the_line() {
    let site = Site::new(answer);
    let script = "const save = page.getByRole('button', { name: 'Save' });\nawait save.click({ timeout: 300 });";
    let record = Case::new().job(script, &["--url", &site.origin, "--retries", "2"]);
    assert_eq!((&record["errorCode"], &record["attempts"]), (&json!("WAIT_TIMEOUT"), &json!(1)));
    for part in ["locator.click", "getByRole('button', { name: 'Save' })", "script0.js:2"] {
        assert_contains(&record["error"], part);
    }
}

#[test]
fn a_bad_argument_is_refused_before_any_page_loads() {
    let site = Site::new(answer);
    let record = Case::new().job("await page.locator('a').fill(5)", &["--url", &site.origin]);
    assert_eq!((&record["errorCode"], site.hits()), (&json!("BAD_INPUT"), vec![]));
}

#[test]
fn an_error_in_a_listener_or_a_route_fails_the_job() {
    let site = Site::new(answer);
    for handler in ["page.on('load', broken)", "await page.route('**/*', broken)"] {
        let script = format!(
            "const broken = () => {{ throw new Error('out of jam'); }}; {handler}; await page.goto('/').catch(() => {{}})"
        );
        assert_contains(&Case::new().job(&script, &["--url", &site.origin])["error"], "out of jam");
    }
}

#[test]
fn a_route_cannot_send_a_request_round_the_guard() {
    let (site, denied) = (Site::new(answer), Site::at("127.0.0.2", answer));
    let script = "let routed = 0;
                  await page.route('**/*', route => (routed++, route.continue({ url: input.denied })));
                  return [await page.goto('/elsewhere').then(() => 'loaded', error => error.code), routed];";
    let result = Case::new().result(script, &["--url", &site.origin, "--set", &format!("denied={}", denied.origin)]);
    assert_eq!(result, json!(["NAVIGATION_FAILED", 1]));
    assert_eq!(denied.connections(), 0);
}

#[test]
fn what_one_job_copies_the_next_cannot_paste() {
    let site = Site::pages(&[("/", "<input id=from value=secret><input id=to>")]);
    let script = "if (input.copies) { await page.press('#from', 'Control+A'); await page.keyboard.press('Control+C'); }
                  await page.press('#to', 'Control+V');
                  return page.inputValue('#to');";
    let case = Case::new();
    let rows = case.rows([json!({ "copies": true }), json!({ "copies": false })]);
    assert_eq!(
        case.run(script, &["--url", &site.origin, "--input", &rows, "-j", "1"]).outcomes(),
        json!(["secret", ""])
    );
}
