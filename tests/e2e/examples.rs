//! `tabwarden new` with no model: from example values, and from a person's clicks.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Case, Display, Finished, Reply, Site, assert_contains, until};

fn new(case: &Case, site: &Site, examples: &[&str], options: &[&str]) -> Finished {
    let (url, examples) = (site.url("/"), examples.iter().flat_map(|example| ["--example", example]));
    let arguments = ["new", "--url", &url, "-o", "made.js", "--force"].into_iter().chain(examples);
    case.cli(&Vec::from_iter(arguments.chain(options.iter().copied())))
}

/// The rows of all the jobs of the script that was made, in their order.
fn run_made(case: &Case, site: &Site, options: &[&str]) -> Value {
    let mut records = case.run(&case.read("made.js"), &[&["--url", &site.url("/")], options].concat()).records();
    records.sort_by_key(|record| record["index"].as_u64());
    records
        .iter()
        .flat_map(|record| record["result"].as_array().cloned().unwrap_or(vec![record["errorCode"].clone()]))
        .collect()
}

/// Makes a script from `examples`, and gives what it returns.
fn rows(site: &Site, examples: &[&str]) -> Value {
    let case = Case::new();
    new(&case, site, examples, &[]).expect_code(0);
    run_made(&case, site, &[])
}

/// Each row as its values, with `|` between them.
fn lines(rows: &Value) -> Vec<String> {
    let values = |row: &Value| Some(Vec::from_iter(row.as_object()?.values().filter_map(Value::as_str)).join("|"));
    rows.as_array().unwrap().iter().map(|row| values(row).unwrap_or_else(|| row.to_string())).collect()
}

fn page(html: &str) -> Site {
    Site::pages(&[("/", html)])
}

fn items(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|n| format!("<li class=item><b>Item {n}</b> <i>{n}.50</i></li>")).collect()
}

fn expected(numbers: impl Iterator<Item = usize>) -> Vec<String> {
    numbers.map(|n| format!("Item {n}|{n}.50")).collect()
}

fn number_in(target: &str) -> usize {
    target.rsplit('=').next().unwrap().parse().unwrap_or(1)
}

const ITEM: [&str; 2] = ["name=Item 1", "price=1.50"];

#[test]
fn cards_are_read_over_all_pages_and_nothing_beside_them_is() {
    let site = Site::new(|request| {
        let page = if request.target == "/" { 0 } else { 1 };
        let card = |n| format!("<div class='card css-{n}x9z1'><h2>Mug {n}</h2><p class=cost>Now ${n}.50</p></div>");
        let next = if page == 0 { "<a rel=next href='/?page=2'>More</a>" } else { "" };
        let cards: String = (1..=3).map(|n| card(page * 3 + n)).collect();
        Reply::html(format!("<aside><h2>Mug 2</h2><h2>Advert</h2></aside><main>{cards}</main>{next}"))
    });
    let expected: Value = (1..=6).map(|n| json!({ "name": format!("Mug {n}"), "price": format!("{n}.50") })).collect();
    assert_eq!(rows(&site, &["name=mug 2", "price=2.50"]), expected);
}

#[test]
fn tables_and_definition_lists_are_records_too() {
    let table = "<table><tr><th>A<th>B<th>C<tr><td>a1<td>x<td>c1<tr><td>a2<td>x<td><tr><td>a3<td>x<td>c3</table>";
    let expected = json!([{ "a": "a1", "c": "c1" }, { "a": "a2", "c": "" }, { "a": "a3", "c": "c3" }]);
    assert_eq!(rows(&Site::pages(&[("/", table)]), &["a=a1", "c=c1"]), expected);

    // The first value is also a part of the second, and one cell has more than the example's does.
    let table = "<table><tr><td><i>+</i><td><p><i>a + b</i></p><tr><td><i>-</i><td><p><i>-a</i></p><div>old</div><tr><td><i>+</i><td><p><i>+a</i></p></table>";
    let expected = json!([{ "op": "+", "use": "a + b" }, { "op": "-", "use": "-a old" }, { "op": "+", "use": "+a" }]);
    assert_eq!(rows(&Site::pages(&[("/", table)]), &["op=+", "use=a + b"]), expected);

    let list = "<dl><dt>One<dd>First<dt>Bare<dt>Three<dd>Third</dl>";
    let expected = json!([{ "t": "One", "d": "First" }, { "t": "Bare", "d": "" }, { "t": "Three", "d": "Third" }]);
    assert_eq!(rows(&Site::pages(&[("/", list)]), &["t=One", "d=First"]), expected);
}

#[test]
fn mentions_pieces_and_long_texts_do_not_mislead() {
    let mentions =
        ["Two", "Four", "Five", "Six", "Seven"].map(|word| format!("as is said of <a>{word}</a>")).join(", ");
    let list = format!("<dl><dt><a>One</a> <a>(1)</a><dd>x<dt><a>Two</a><dd>y<dt><a>Three</a><dd>z</dl><p>{mentions}");
    let expected = json!([{ "t": "One (1)" }, { "t": "Two" }, { "t": "Three" }]);
    assert_eq!(rows(&Site::pages(&[("/", &list)]), &["t=Two"]), expected);

    // A pattern that counts the first paragraph's words is tried on the second, which has too few.
    let prose = format!("<p>{}one two</p><p>{}</p>", "word ".repeat(80), "word ".repeat(70));
    let page = format!("{prose}<table><tr><td>one<td>two<tr><td>three<td>four</table>");
    let expected = json!([{ "a": "one", "b": "two" }, { "a": "three", "b": "four" }]);
    assert_eq!(rows(&Site::pages(&[("/", &page)]), &["a=one", "b=two"]), expected);
}

#[test]
fn what_is_struck_out_or_hidden_in_a_record_is_not_its_value_in_any_engine() {
    let site = page(
        "<style>.was { text-decoration: line-through } .off { display: none } .tag { display: block }</style><main>
        <a class=card><h3>Mug<span class=off>0001</span></h3><p class=price><span>12.50</span></p></a>
        <a class=card><h3>Lamp<span class=off>0002</span></h3><p class=price><span class=was>99.00</span> <span>49.00</span></p></a>
        <a class=card><h3>Vase</h3></a><a class=card hidden><h3>Jug</h3><p class=price><s>3.00</s><span>2.00</span></p></a></main>",
    );
    let case = Case::new();
    let said = new(&case, &site, &["name=Mug", "price=12.50"], &[]).expect_code(0).stderr;
    assert_contains(&said, "price is empty in 1 of the 4 rows");
    for engine in ["chromium", "html"] {
        assert_eq!(
            lines(&run_made(&case, &site, &["--engine", engine])),
            ["Mug|12.50", "Lamp|49.00", "Vase|", "Jug|2.00"]
        );
    }
    assert_contains(new(&case, &site, &["name=Lamp", "price=99.00"], &[]).expect_code(2).stderr, "is struck out");
}

#[test]
fn headings_are_no_rows_and_like_tables_are_one_list() {
    let table = |rows: &str| format!("<table><tr><th>Land<th>Town<th>People{rows}</table>");
    let first = table("<tr><td colspan=3>A<tr><td rowspan=2>Chile<td>Arica<td>222<tr><td>Talca<td>220");
    let other = "<table><tr><th>Ship<th>Flag<th>Tons<tr><td>Ada<td>Peru<td>900</table>";
    let site = page(&format!(
        "{first}{other}<details><summary>More</summary>{}</details>",
        table("<tr><td>Peru<td>Ica<td>282")
    ));
    let case = Case::new();
    let said = new(&case, &site, &["land=Chile", "town=Arica", "people=222"], &[]).expect_code(0).stderr;
    assert_contains(said, "1 like ones elsewhere on the page are left out, such as \"Ada, Peru, 900\"");
    assert_eq!(
        lines(&run_made(&case, &site, &["--engine", "html"])),
        ["Chile|Arica|222", "Chile|Talca|220", "Peru|Ica|282"]
    );

    let index = "<ul><li class=letter>A<li>Apple<li>Apricot<li class=letter>B<li>Banana</ul><nav><ul><li>Home<li>Apple</ul></nav>";
    assert_eq!(lines(&rows(&page(index), &["fruit=Apple"])), ["Apple", "Apricot", "Banana"]);
    let grouped = "<h2>Tea</h2><ul><li><b>Assam</b> <i>4</i><li><b>Sencha</b> <i>6</i></ul><h2>Coffee</h2><ul><li><b>Java</b> <i>5</i></ul>";
    assert_eq!(
        lines(&rows(&page(grouped), &["kind=Tea", "name=Assam", "price=4"])),
        ["Tea|Assam|4", "Tea|Sencha|6", "Coffee|Java|5"]
    );
}

#[test]
fn a_value_goes_by_its_label_and_not_by_its_place() {
    let site = page(
        "<article><h3>Ash</h3><dl><dt>Height<dd>30<dt>Age<dd>200</dl></article><article><h3>Box</h3><dl><dt>Age<dd>500</dl></article>
        <article><h3>Elm</h3><dl><dt>Height<dd>35<dt>Age<dd>300</dl></article>",
    );
    assert_eq!(lines(&rows(&site, &["name=Ash", "height=30"])), ["Ash|30", "Box|", "Elm|35"]);
}

#[test]
fn rivals_that_disagree_bring_a_question_which_a_second_example_settles() {
    let (case, site) =
        (Case::new(), page("<table><tr><td>Mug<td>5<td>5<tr><td>Tea pot<td>9<td>7<tr><td>Jug<td>4<td>3</table>"));
    let asked = new(&case, &site, &["name=Mug", "price=5"], &[]).expect_code(2).stderr;
    assert_contains(&asked, "--example 'name=Tea pot' --example price=9\n  --example 'name=Tea pot' --example price=7");
    assert!(!case.path("made.js").exists());
    assert_eq!(
        lines(&rows(&site, &["name=Mug", "price=5", "name=Tea pot", "price=7"])),
        ["Mug|5", "Tea pot|7", "Jug|3"]
    );
}

#[test]
fn values_of_two_records_and_parts_of_a_value_are_refused() {
    let (case, site) = (Case::new(), page(&format!("<ul>{}</ul><ul>{}</ul>", items(1..4), items(4..7))));
    for (examples, why) in [
        (["name=Item 1", "price=2.50"], "not in one record"),
        (["name=Item 1", "price=1.5"], "the nearest text is \"1.50\""),
        (["name=Ite", "price=1.50"], "the nearest text is \"Item 1\""),
    ] {
        assert_contains(new(&case, &site, &examples, &[]).expect_code(2).stderr, why);
    }
}

#[test]
fn numbered_pages_are_jobs_and_a_bad_one_loses_itself_alone() {
    let site = Site::new(|request| {
        let at = number_in(&request.target);
        let link = |n: usize| if n == at { format!("<b>{n}</b>") } else { format!("<a href='?p={n}'>{n}</a>") };
        let pager: String = (1..=9).filter(|n| at.abs_diff(*n) <= 2 || [1, 9].contains(n)).map(link).collect();
        Reply::html(format!("<ul>{}</ul><p>{pager}</p>", items(2 * at - 2..2 * at))).status(if at == 5 {
            500
        } else {
            200
        })
    });
    let case = Case::new();
    let said = new(&case, &site, &ITEM, &["--name", "items", "--delay", "10ms", "--only"]).expect_code(0).stderr;
    assert_contains(&said, "about 9 pages");
    assert_contains(&said, "--only --delay 10ms -o rows.xlsx");
    assert!(site.requests().iter().all(|request| number_in(&request.target) <= 3));
    let all = [expected(0..8), vec!["\"HTTP_ERROR\"".into()], expected(10..18)].concat();
    assert_eq!(lines(&run_made(&case, &site, &["--engine", "html"])), all);
    // A service's call is one job, so it reads every page itself.
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    assert_eq!(lines(&api.call("items", json!({ "url": site.url("/?p=6") }))["result"]), expected(10..18));
}

#[test]
fn a_list_that_scrolls_or_turns_in_place_gives_each_row_once() {
    let more = "let p = 1; const more = async () => p < 5 && (ul.innerHTML = (KEEPS ? ul.innerHTML : '') + await (await fetch('/more?p=' + ++p)).text());";
    for (keeps, rest) in [
        (
            true,
            "<style>li { height: 400px }</style><script>let busy; onscroll = async () => busy || (busy = true, await more(), busy = false)</script>",
        ),
        (
            false,
            "<div class=slider><button>Next</button></div><button id=on onclick='more().then(() => on.disabled = p === 5)'>Next</button>",
        ),
    ] {
        let first = format!(
            "<ul id=ul>{}</ul><script>{}</script>{rest}",
            items(0..3),
            more.replace("KEEPS", &keeps.to_string())
        );
        let site = Site::new(move |request| match number_in(&request.target) {
            1 => Reply::html(&first),
            at => Reply::text(items(3 * at - 3..3 * at)),
        });
        assert_eq!(lines(&rows(&site, &ITEM)), expected(0..15), "{rest}");
    }
}

#[test]
fn lists_in_frames_and_shadow_roots_are_found() {
    let list = format!("<ul>{}</ul>", items(0..3));
    let framed = Site::pages(&[("/", "<h1>Shop</h1><iframe src=/list></iframe>"), ("/list", &list)]);
    let whole = page(&format!("<x-list><template shadowrootmode=open>{list}</template></x-list>"));
    let card = |n| {
        format!("<x-card><template shadowrootmode=open><b><slot></slot></b><i>{n}.50</i></template>Item {n}</x-card>")
    };
    for site in [framed, whole, page(&String::from_iter((0..3).map(card)))] {
        assert_eq!(lines(&rows(&site, &ITEM)), expected(0..3));
    }
}

#[test]
fn a_sign_in_page_is_named_and_setup_gets_past_it() {
    let site = Site::new(|request| match (&*request.path, request.header("cookie")) {
        ("/login", _) => Reply::html("<input type=password>"),
        ("/in", _) => Reply::html("in").header("set-cookie", "s=1"),
        (_, "") => Reply::redirect("/login"),
        _ => Reply::html(items(0..3)),
    });
    let case = Case::new();
    let said = new(&case, &site, &ITEM, &[]).expect_code(2).stderr;
    assert!(said.contains("sign-in") && said.contains("--setup"), "{said}");
    let setup = case.file("in.js", format!("await page.goto('{}')", site.url("/in")));
    assert_contains(new(&case, &site, &ITEM, &["--setup", &setup]).expect_code(0).stderr, &format!("--setup {setup}"));
    assert_eq!(site.hits().iter().filter(|hit| *hit == "/in").count(), 1);
}

#[test]
fn a_value_that_is_not_there_gets_the_nearest_text_and_no_file() {
    let (case, site) = (Case::new(), Site::pages(&[("/", "<li>Blue Mug<li>Red Plate")]));
    let said =
        case.cli(&["new", "--url", &site.url("/"), "--example", "name=Bleu Mug", "-o", "made.js"]).expect_code(2);
    assert_contains(said.stderr, "the nearest text is \"Blue Mug\"");
    assert!(!case.path("made.js").exists());
}

#[test]
fn a_person_picks_a_value_in_a_visible_browser() {
    let site = Site::new(|request| match &*request.path {
        "/" => Reply::html(include_str!("examples/picked.html")),
        _ => Reply::text(""),
    });
    let display = Display::start();
    let case = Case::new().env("DISPLAY", &display.name);
    let running = case.start(&["new", "--pick", "--url", &site.url("/"), "-o", "made.js"]);
    let person = |acts: &str| {
        assert!(Command::new("xdotool").args(acts.split(' ')).env("DISPLAY", &display.name).status().unwrap().success())
    };
    site.wait_for("/picker-shown");
    until("the click to be taken", || {
        person("mousemove 150 400 click 1");
        site.hits().contains(&"/picker-focused".to_owned())
    });
    person("type colour");
    person("key Return");
    site.wait_for("/marked-3");
    person("key Return");
    running.finish().expect_code(0);
    let rows = case.result(&case.read("made.js"), &["--url", &site.url("/")]);
    assert_eq!(rows, json!([{ "colour": "Red" }, { "colour": "Green" }, { "colour": "Blue" }]));
}

#[test]
fn records_with_no_element_of_their_own_are_read() {
    let each = |record: fn(usize) -> String| String::from_iter((0..4).map(record));
    let grid = "<div style='display: grid; grid-template-columns: 1fr 1fr'>";
    for html in [
        format!("<pre><a>../</a>\n{}</pre>", each(|n| format!("<a>Item {n}</a>    01-May-2026 10:00    {n}.50\n"))),
        format!("<p>{}</p>", each(|n| format!("<a>Item {n}</a> {n}.50<br>"))),
        format!("{grid}{}</div>", each(|n| format!("<div>Item {n}</div><div>{n}.50</div>"))),
        format!("<div>{}</div>", each(|n| format!("<p class=col-first>Item {n}<p class=col-last>{n}.50"))),
        format!("<table>{}</table>", each(|n| format!("<tr><td class=what>Item {n}<tr><td class=cost>{n}.50"))),
    ] {
        assert_eq!(lines(&rows(&page(&html), &ITEM)), expected(0..4), "{html}");
    }
}

#[test]
fn a_record_is_told_from_a_heading_by_its_build_and_not_by_a_class() {
    let row = |class: &str, n| format!("<tr class={class}><td class=what>Item {n}<td class=cost>{n}.50");
    let day = "<tr class=dayRow><td><b>Monday</b><td>";
    let table = format!("<table>{day}{}{}{day}{}{}</table>", row("x", 0), row("x", 1), row("divider", 2), row("x", 3));
    let group =
        |class: &str, n| format!("<h4>Day</h4><ul class=day><li class={class}><b>Item {n}</b> <i>{n}.50</i></ul>");
    let groups = [group("old", 0), group("new", 1), group("new", 2), group("new", 3)].concat();
    let post = |depth: usize, n, replies: &str| {
        format!("<li class='post depth-{depth}'><p><b>Item {n}</b> <i>{n}.50</i></p><ol>{replies}</ol></li>")
    };
    let thread = format!("<ol>{}{}{}</ol>", post(1, 0, ""), post(1, 1, &post(2, 2, "")), post(1, 3, ""));
    for html in [table, groups, thread] {
        assert_eq!(lines(&rows(&page(&html), &ITEM)), expected(0..4), "{html}");
    }
}

#[test]
fn a_missing_value_is_empty_and_not_its_neighbour() {
    let card = |name: &str, lines: &str| {
        format!("<article><h3><span class=avatar>AB</span> {name}</h3>{lines}<p>Updated <time>today</time></article>")
    };
    let cards = [card("Ash", "<p>Tall"), card("Box", ""), card("Elm", "<p>Rare now")].concat();
    assert_eq!(lines(&rows(&page(&cards), &["name=Ash", "about=Tall"])), ["Ash|Tall", "Box|", "Elm|Rare now"]);
}

#[test]
fn a_row_that_each_page_repeats_counts_once() {
    let site = Site::new(|request| {
        let at = number_in(&request.target);
        let next = if at < 4 { format!("<a href='?p={}'>Next</a>", at + 1) } else { String::new() };
        Reply::html(format!("<ul>{}{}</ul>{next}", items(0..1), items(3 * at - 2..3 * at + 1)))
    });
    let case = Case::new();
    assert_contains(new(&case, &site, &ITEM, &["--name", "items"]).expect_code(0).stderr, "--key name,price");
    let options = ["run", "made.js", "--url", &site.url("/"), "--key", "name,price", "--columns", "name,price"];
    case.cli(&[&options[..], &["-o", "rows.json"]].concat()).expect_code(0);
    assert_eq!(lines(&case.read("rows.json").parse().unwrap()), expected(0..13));
    let (_server, api) = case.serve(&["--allow", &site.origin]);
    assert_eq!(lines(&api.call("items", json!({ "url": site.url("/") }))["result"]), expected(0..13));
}

#[test]
fn a_control_that_stays_at_the_end_of_its_list_ends_it() {
    let longer = Site::new(|request| {
        let at = number_in(&request.target);
        Reply::html(format!("<ul>{}</ul><a href='?size={}'>Show more</a>", items(0..(3 * at).min(10)), at + 1))
    });
    let turn = "p < 3 && ++p && (ul.innerHTML = ul.innerHTML.replace(/(?<=Item |<i>)\\d+/g, n => +n + 2))";
    let idle =
        page(&format!("<ul id=ul>{}</ul><script>p = 1</script><button onclick='{turn}'>Next</button>", items(0..2)));
    assert_eq!(lines(&rows(&longer, &ITEM)), expected(0..10));
    assert_eq!(lines(&rows(&idle, &ITEM)), expected(0..6));
}

#[test]
fn a_lead_is_a_record_and_headings_and_totals_are_none() {
    let each = |from, record: fn(usize) -> String| String::from_iter((from..4).map(record));
    let lead = "<aside id=top><article><h2><a>Item 0</a></h2><i class=cost>0.50</i></article></aside>";
    let bold = |first: &str, second: &str| format!("<tr><td><b>{first}</b><td><b>{second}</b>");
    let (head, total) = (bold("Name", "Price"), bold("Total", "8.00"));
    let columns = "<div role=row><p role=columnheader>Name<p role=columnheader>Price</div>";
    for html in [
        format!("{lead}<ol>{}</ol>", each(1, |n| format!("<li><h2><a>Item {n}</a></h2><p><i class=cost>{n}.50</i>"))),
        format!("<table>{head}{}{total}</table>", each(0, |n| format!("<tr><td>Item {n}<td>{n}.50"))),
        format!("<div>{columns}{}</div>", each(0, |n| format!("<div role=row><p>Item {n}<p>{n}.50</div>"))),
        each(0, |n| format!("<{0} class=item><b>Item {n}</b><i>{n}.50</i></{0}>", ["a", "div"][n % 2])),
        each(0, |n| format!("<li><{0}>Item {n}</{0}> <i>{n}.50</i></li>", ["span", "a"][n % 2])),
    ] {
        assert_eq!(lines(&rows(&page(&html), &ITEM)), expected(0..4), "{html}");
    }
}

#[test]
fn a_link_with_no_words_leads_on_by_its_address_and_an_unreached_rest_is_told() {
    let site = Site::new(|request| {
        let at = if request.target == "/" { 0 } else { number_in(&request.target) };
        let link = |n: usize| if n < 4 { format!("<a href='?page={n}'><img width=9 height=9></a>") } else { "".into() };
        Reply::html(format!("<ul>{}</ul>{}{}", items(2 * at..2 * at + 2), link(at.wrapping_sub(1)), link(at + 1)))
    });
    assert_eq!(lines(&rows(&site, &ITEM)), expected(0..8));
    let site = page(&format!("<ul>{}</ul><p>Showing 1 to 3 of 57</p>", items(0..3)));
    assert_contains(new(&Case::new(), &site, &ITEM, &[]).expect_code(0).stderr, "says \"1 to 3 of 57\", but nothing");
}

#[test]
fn a_dashboards_other_panel_is_left_out_aloud() {
    let panel = |width: u8, items: &str| format!("<div class='panel col-{width}'><h3>Title</h3><ul>{items}</ul></div>");
    let (case, site) = (Case::new(), page(&(panel(8, &items(0..3)) + &panel(4, &items(3..6)))));
    assert_contains(new(&case, &site, &ITEM, &[]).expect_code(0).stderr, "3 like ones elsewhere");
    assert_eq!(lines(&run_made(&case, &site, &[])), expected(0..3));
}

#[test]
fn replies_are_records_and_a_records_own_lines_are_none() {
    let post = |n, replies: &str| format!("<li><b><a>Item {n}</a></b> <i>{n}.50</i><ul>{replies}</ul></li>");
    let thread = [post(0, &post(1, &post(2, ""))), post(3, "")].concat();
    let card = |n| format!("<article><h2>Item {n}</h2><ul><li><a>{n}.50</a><li>May {n}<li><b>Tags</b></ul></article>");
    for html in [format!("<ul><li><a>Index</a></ul><ul>{thread}</ul>"), String::from_iter((0..4).map(card))] {
        assert_eq!(lines(&rows(&page(&html), &ITEM)), expected(0..4), "{html}");
    }
}

#[test]
fn a_badge_is_no_label_and_a_records_own_pager_is_no_value() {
    let topic = |n: usize| {
        let (state, pages) = (["Open", "Shut"][n / 3], if n == 2 { "<span><a>1</a> <a>2</a></span>" } else { "" });
        let badge = format!("<span class='label label-info'>{state}</span>");
        format!("<div class=topic><p class=name><a>Item {n}</a>{pages}</p>{badge}<i class=cost>{n}.50</i></div>")
    };
    let html = format!("<div id=all><div><i>Topics</i></div>{}</div>", String::from_iter((0..4).map(topic)));
    assert_eq!(lines(&rows(&page(&html), &ITEM)), expected(0..4));
}
