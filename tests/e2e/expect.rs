//! `expect`. The cases of `page/` lean on it, so these also see it fail from outside.

use crate::{
    harness::{Case, assert_contains},
    page::cases,
};

cases! { "page/expect.js":
    value_matchers_pass_and_fail_as_they_should on lightpanda html,
    promises_polls_and_own_matchers on lightpanda html,
    locator_matchers_pass_and_fail_as_they_should,
    a_missing_element_satisfies_only_what_is_about_absence on lightpanda,
    matchers_wait_through_changes_and_navigations on lightpanda,
}

#[test]
fn a_failure_gives_both_values_and_its_line_and_needs_no_browser() {
    let case = Case::new().env("TABWARDEN_BROWSER", "/no/such/browser");
    let record = case.job("expect([1]).toEqual([1]);\nexpect({ total: 3 }).toEqual({ total: 4 });", &[]);
    assert_eq!(record["errorCode"], "EXPECT_FAILED");
    for part in [".total: expected 4, received 3", "script0.js:2"] {
        assert_contains(&record["error"], part);
    }
}

#[test]
fn soft_failures_let_the_script_go_on_and_then_fail_the_job() {
    let script =
        "expect.soft('first').toBe(1);\nawait expect.soft(Promise.resolve('second')).resolves.toBe(2);\nreturn 'done';";
    let record = Case::new().job(script, &[]);
    assert_eq!(record["errorCode"], "EXPECT_FAILED");
    for part in ["2 soft expectations failed", "first", "second", "script0.js:1"] {
        assert_contains(&record["error"], part);
    }
}
