use serde_json::json;

use super::*;

fn entry(fields: Value) -> Value {
    let mut entry =
        json!({ "name": "shop", "targetUrl": "https://shop.example/", "steps": [{ "id": "1", "script": "" }] });
    entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    entry
}

fn service(fields: Value) -> Service {
    Service::from_value(entry(fields)).unwrap()
}

fn row(value: Value) -> Input {
    value.as_object().unwrap().clone()
}

/// Steps with these edges, whose ids count from 1.
fn steps(edges: &[(&str, &str)]) -> Value {
    let step = |(at, (success, failure)): (usize, &(&str, &str))| json!({ "id": at + 1, "script": "", "onSuccess": success, "onFailure": failure });
    json!({ "steps": edges.iter().enumerate().map(step).collect::<Vec<_>>() })
}

fn column(service: &Service, field: &str) -> Value {
    json!(service.steps).as_array().unwrap().iter().map(|step| step[field].clone()).collect()
}

#[test]
fn a_service_is_chosen_by_name_and_the_others_are_not_checked() {
    let file = json!([entry(json!({ "displayName": "The shop" })), { "name": "broken" }]).to_string();
    assert_eq!(Service::select(&file, Some("The shop")).unwrap().name, "shop");
    assert!(Service::select(&file, None).unwrap_err().message.ends_with("--service NAME: shop, broken"));
    assert!(Service::select(&file, Some("other")).unwrap_err().message.ends_with("one of: shop, broken"));
    assert_eq!(Service::select(&format!("\u{feff}{}\r\n", entry(json!({}))), None).unwrap().name, "shop");
    assert!(Service::select("[{\n,", None).unwrap_err().message.contains("line 2"));
}

#[test]
fn nulls_and_absent_settings_take_their_defaults_and_survive_storing() {
    let fields = json!({ "config": { "maxRetries": null, "timeoutMs": 500 }, "inputSchema": null, "unknown": 1 });
    let stored = Service::of(&service(fields).program()).unwrap();
    assert_eq!((stored.max_retries(), stored.config.timeout_ms, stored.ensure_enabled()), (1, 500, Ok(())));
    assert_eq!(column(&stored, "onSuccess"), json!(["TERMINATE"]));
    assert!(service(json!({ "config": { "enabled": false } })).ensure_enabled().is_err());
}

#[test]
fn a_malformed_service_names_its_field() {
    for (fields, expected) in [
        (json!({ "steps": null }), "missing field `steps`"),
        (json!({ "steps": null, "scriptCode": "return 1" }), "make it the `script` of a step"),
        (json!({ "steps": [] }), "`steps` is empty"),
        (json!({ "steps": [{ "id": "1" }] }), "`steps[0]`: missing field `script`"),
        (json!({ "steps": ["return 1"] }), "expected a step, as an object"),
        (
            json!({ "steps": [{ "id": 1, "script": "" }, { "id": "1", "script": "" }] }),
            "`steps[1].id` '1' is a duplicate",
        ),
        (json!({ "steps": [{ "id": "TERMINATE", "script": "" }] }), "`steps[0].id` cannot be"),
        (steps(&[("2", ""), ("", "9")]), "`steps[1].onFailure` names no step ('9'); use TERMINATE or one of: 1, 2"),
        (steps(&[("", ""), ("3", ""), ("2", "")]), "`steps[1]` ('2') is unreachable"),
        (
            json!({ "config": { "timeoutMs": "5s" } }),
            "`config.timeoutMs`: invalid type: string \"5s\", expected a whole",
        ),
        (json!({ "config": { "timeoutMs": 0 } }), "`config.timeoutMs` is 0"),
        (json!({ "targetUrl": "shop.example" }), "`targetUrl` is 'shop.example'; it must begin with https://"),
        (json!({ "outputSchema": { "required": "price" } }), "`outputSchema.required`"),
    ] {
        let Fault { code, message, .. } = Service::from_value(entry(fields)).unwrap_err();
        assert!(
            code == Code::BAD_INPUT && message.starts_with("service 'shop': ") && message.contains(expected),
            "{message}"
        );
    }
}

#[test]
fn legacy_self_edges_are_rewritten() {
    let service = service(steps(&[("SELF", "2"), ("SELF", "SELF")]));
    assert_eq!(
        [column(&service, "onSuccess"), column(&service, "onFailure")],
        [0; 2].map(|_| json!(["2", "TERMINATE"]))
    );
}

#[test]
fn only_a_success_edge_to_an_earlier_step_lets_its_loop_repeat() {
    let mut fields = steps(&[("2", ""), ("3", ""), ("4", ""), ("2", "5"), ("5", "1")]);
    fields["steps"][2]["maxIterations"] = 3.into();
    assert_eq!(column(&service(fields), "maxIterations"), json!([1, 50, 3, 50, 1]));
}

#[test]
fn the_template_encodes_each_value_that_does_not_begin_the_url() {
    let input =
        row(json!({ "q": "a b&c/é'{{n}}", "n": 2.0, "ids": [1, "x"], "site": "https://a.example/x", "no": null }));
    let filled = |template: &str| template::fill(template, &input).map_err(|fault| fault.message);
    assert_eq!(filled("https://s/?q={{ q }}").unwrap(), "https://s/?q=a%20b%26c%2F%C3%A9'%7B%7Bn%7D%7D");
    assert_eq!(filled("{{site}}/{{n}}/{{ids}}/{{a-b}}/{{{n}}}").unwrap(), "https://a.example/x/2/1%2Cx/{{a-b}}/{2}");
    assert!(filled("https://s/{{no}}").unwrap_err().starts_with("Missing URL template parameter: no"));
}

#[test]
fn cells_take_the_types_of_the_input_schema() {
    let kinds = [("s", "string"), ("n", "number"), ("i", "integer"), ("b", "boolean"), ("a", "array"), ("e", "number")];
    let properties: Input = kinds.into_iter().map(|(key, kind)| (key.into(), json!({ "type": kind }))).collect();
    let service = service(json!({ "inputSchema": { "properties": properties, "required": ["i"] } }));
    let mut input = row(json!({ "s": "007", "n": " 1.50", "i": "007", "b": "TRUE", "a": "[1]", "e": "", "x": "1" }));
    service.prepare(&mut input).unwrap();
    assert_eq!(input, row(json!({ "s": "007", "n": 1.5, "i": 7, "b": true, "a": [1], "x": "1" })));
    for (cell, expected) in [("", "--set i=VALUE"), ("1.5", "type integer"), ("NaN", "type integer")] {
        let message = service.prepare(&mut row(json!({ "i": cell }))).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_scripts_error_is_retried_and_a_spent_poll_is_not() {
    let cause = |fault| Service::retrying(fault).cause;
    assert_eq!(cause(Fault::new(Code::SCRIPT_ERROR, "")), Cause::Transient { retry_after: None });
    assert_eq!(cause(Fault::new(Code::POLL_EXHAUSTED, "")), Cause::Permanent);
    assert_eq!(cause(Fault::new(Code::BROWSER_LOST, "").caused_by(Cause::Lost)), Cause::Lost);
}
