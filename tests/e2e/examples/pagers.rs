//! Lists that go on.

use super::*;

fn all_rows(site: &Site, examples: &[&str]) -> Value {
    rows_with(site, examples, &[])
}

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
    assert_eq!(all_rows(&site, &["name=mug 2", "price=2.50"]), expected);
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
        assert_eq!(lines(&all_rows(&site, &ITEM)), expected(0..15), "{rest}");
    }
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
    assert_eq!(lines(&all_rows(&longer, &ITEM)), expected(0..10));
    assert_eq!(lines(&all_rows(&idle, &ITEM)), expected(0..6));
}

#[test]
fn a_link_with_no_words_leads_on_by_its_address_and_an_unreached_rest_is_told() {
    let site = Site::new(|request| {
        let at = if request.target == "/" { 0 } else { number_in(&request.target) };
        let link = |n: usize| if n < 4 { format!("<a href='?page={n}'><img width=9 height=9></a>") } else { "".into() };
        Reply::html(format!("<ul>{}</ul>{}{}", items(2 * at..2 * at + 2), link(at.wrapping_sub(1)), link(at + 1)))
    });
    assert_eq!(lines(&all_rows(&site, &ITEM)), expected(0..8));
    let site = page(&format!("<ul>{}</ul><p>Showing 1 to 3 of 57</p>", items(0..3)));
    assert_contains(new(&Case::new(), &site, &ITEM, &[]).expect_code(0).stderr, "says \"1 to 3 of 57\", but nothing");
}

#[test]
fn a_link_with_no_words_skips_no_page_wherever_the_script_was_made() {
    let site = Site::new(|request| {
        let at = number_in(&request.target);
        let link = |n: usize| format!("<a href='?page={n}'><img width=9 height=9></a>");
        let links = [1, (at + 1).min(4), 4].map(link).concat();
        Reply::html(format!("<ul>{}</ul>{links}", items(2 * at - 2..2 * at)))
    });
    assert_eq!(lines(&all_rows(&site, &ITEM)), expected(0..8));
    let case = Case::new();
    let example = ["--example", "name=Item 4", "--example", "price=4.50"];
    case.cli(&[&["new", "--url", &site.url("/?page=3"), "-o", "made.js"], &example[..]].concat()).expect_code(0);
    assert_eq!(case.run(&case.read("made.js"), &["--url", &site.url("/?page=1")]).records().len(), 4);
}

/// Four pages of two items, which `go` turns. `pager` is drawn again for each page `p`.
fn turning(pager: &str, go: &str) -> Site {
    page(&format!(
        "<style>.on {{ cursor: pointer }}</style><ul id=ul></ul><div id=nav></div><script>
        const item = n => `<li><b>Item ${{n}}</b> <i>${{n}}.50</i>`;
        const show = p => {{ ul.innerHTML = item(2 * p - 2) + item(2 * p - 1); nav.innerHTML = {pager} }};
        nav.addEventListener('click', event => {{ const p = +event.target.dataset.to; {go} }});
        show(1)</script>"
    ))
}

#[test]
fn controls_that_only_the_cursor_shows_or_a_banner_covers_are_followed() {
    for pager in [
        "[1, 2, 3, 4].map(n => `<span class=${n == p ? 'here' : 'on'} data-to=${n}>${n}</span>`).join(' ')",
        "p < 4 ? `<div class=on data-to=${p + 1}>Next</div>` : ''",
        "p < 4 ? `<button data-to=${p + 1}>Next</button><p style='position: fixed; inset: 0; margin: 0'>` : ''",
    ] {
        assert_eq!(lines(&all_rows(&turning(pager, "show(p)"), &ITEM)), expected(0..8), "{pager}");
    }
}

#[test]
fn a_dead_button_fails_where_the_page_says_that_more_is_left() {
    let pager = "`${2 * p - 1} to ${2 * p} of 8 <button data-to=${p + 1}>Next</button>`";
    let (case, site) = (Case::new(), turning(pager, "if (p < 3) show(p)"));
    assert_contains(new(&case, &site, &ITEM, &[]).expect_code(2).stderr, "page 3 of the list has not come");
}

#[test]
fn a_pager_among_the_records_is_followed() {
    let site = Site::new(|request| {
        let at = number_in(&request.target);
        let row = |n| format!("<div class=row><h2>Item {n}</h2><i>{n}.50</i></div>");
        let next = if at < 3 { format!("<a href='?p={}'>Next</a>", at + 1) } else { String::new() };
        Reply::html(format!("{}<div class=row>{next}</div>", String::from_iter((3 * at - 3..3 * at).map(row))))
    });
    assert_eq!(lines(&all_rows(&site, &ITEM)), expected(0..9));
}

#[test]
fn a_count_that_the_rows_do_not_reach_is_told() {
    let first = format!("<p>57 results</p><ul>{}</ul>", items(0..3));
    let second = format!("<ul>{}</ul>", items(3..5));
    let paged = Site::pages(&[("/", &format!("{first}<a href=/page/2>Next</a>")), ("/page/2", &second)]);
    for (site, note) in [(page(&first), "but nothing on it gave"), (paged, "but its pages gave only 5 rows")] {
        assert_contains(new(&Case::new(), &site, &ITEM, &[]).expect_code(0).stderr, &format!("\"57 results\", {note}"));
    }
}

#[test]
fn a_later_page_with_no_header_keeps_its_first_record() {
    let table = |head: &str, numbers: std::ops::Range<usize>| {
        format!("<table>{head}{}</table>", String::from_iter(numbers.map(|n| format!("<tr><td>Item {n}<td>{n}.50"))))
    };
    let first = table("<tr><td><b>Name</b><td><b>Price</b>", 0..4) + "<a href=/page/2>Next</a>";
    assert_eq!(lines(&all_rows(&Site::pages(&[("/", &first), ("/page/2", &table("", 4..7))]), &ITEM)), expected(0..7));
}

#[test]
fn a_pager_is_followed_by_its_arrows_or_else_told() {
    let paged = |words: &str| {
        let first = format!("<ul>{}</ul><div class=pagination><a href=/all/page/1>{words}</a></div>", items(0..3));
        Site::pages(&[("/", &first), ("/all/page/1", &format!("<title>History</title><ul>{}</ul>", items(3..5)))])
    };
    assert_eq!(lines(&all_rows(&paged("»»"), &ITEM)), expected(0..5));
    let menu = page(&format!("<ul>{}</ul><select><option>Page 1<option>Page 2</select>", items(0..3)));
    for site in [paged("Vanhemmat"), menu] {
        assert_contains(new(&Case::new(), &site, &ITEM, &[]).expect_code(0).stderr, "has a pager that");
    }
}

#[test]
fn a_row_past_the_verified_pages_that_is_unlike_theirs_is_told() {
    let site = Site::new(|request| {
        let at = number_in(&request.target);
        let row = |n| format!("<tr><td>Item {n}<td>{}<td>Buy", if n == 15 { "Ask".into() } else { format!("{n}.50") });
        let end = if at < 4 {
            format!("</table><a href='?p={}'>Next</a>", at + 1)
        } else {
            "<tr><td colspan=3>The end".into()
        };
        Reply::html(format!("<table>{}{end}", String::from_iter((4 * at - 4..4 * at).map(row))))
    });
    let case = Case::new();
    new(&case, &site, &ITEM, &[]).expect_code(0);
    let said = case.run(&case.read("made.js"), &["--url", &site.url("/")]).stderr;
    assert_contains(said, "in 1 of 4 rows, price is unlike every verified one: {\"name\":\"Item 15\"");
    assert_eq!(
        lines(&run_made(&case, &site, &["--engine", "html"])),
        [expected(0..15), vec!["Item 15|Ask".into()]].concat()
    );
}

#[test]
fn links_that_lead_nowhere_are_clicked() {
    let pager = "[1, 2, 3, 4].map(n => n == p ? `<b>${n}</b>` : `<a href=/page/${n} data-to=${n}>${n}</a>`).join(' ')";
    assert_eq!(lines(&all_rows(&turning(pager, "event.preventDefault(); show(p)"), &ITEM)), expected(0..8));
}

#[test]
fn dots_after_the_last_number_lead_on() {
    let pager = "(p < 3 ? [1, 2, 3] : [2, 3, 4]).map((n, at) => n == p ? `<b>${n}</b>` : \
        `<button data-to=${n}>${at == (p < 3 ? 2 : 0) ? '...' : n}</button>`).join(' ')";
    assert_eq!(lines(&all_rows(&turning(pager, "show(p)"), &ITEM)), expected(0..8));
}

#[test]
fn a_link_in_another_language_and_one_beside_a_dead_pager_are_followed() {
    for (dead, counter, words) in [("", "sivu", "Seuraava"), ("<a class=next>Next page</a>", "page", "»")] {
        let site = Site::new(move |request| {
            let at = number_in(&request.target);
            let next = if at < 4 { format!("<a href='?{counter}={}'>{words}</a>", at + 1) } else { String::new() };
            Reply::html(format!("{dead}<ul>{}</ul>{next}", items(2 * at - 2..2 * at)))
        });
        assert_eq!(lines(&all_rows(&site, &ITEM)), expected(0..8), "{words}");
    }
}

#[test]
fn a_start_on_a_later_page_goes_on_from_there_and_unread_pages_are_told() {
    let site = Site::new(|request| {
        let at = number_in(&request.target);
        let older = if at < 3 { format!("<a href='?paged={}'>← Older posts</a>", at + 1) } else { String::new() };
        let letters = String::from_iter(["B", "C", "D"].map(|letter| format!("<a href=/{letter}>{letter}</a> ")));
        let newer = format!("<a rel=next href='?paged={}'>Newer posts →</a>", at - 1);
        Reply::html(format!("{letters}<ul>{}</ul>{older}{newer}", items(2 * at - 2..2 * at)))
    });
    let (case, url) = (Case::new(), site.url("/?paged=2"));
    let made = case.cli(&["new", "--url", &url, "--example", "name=Item 2", "--example", "price=2.50"]).expect_code(0);
    assert_contains(&made.stderr, "leaves out the pages before it");
    assert_contains(&made.stderr, "a link for each letter");
    let records = case.run(&made.stdout, &["--url", &url]).records();
    assert_eq!(Vec::from_iter(records.iter().flat_map(|record| lines(&record["result"]))), expected(2..6));
}

#[test]
fn a_blogs_previous_page_is_its_next() {
    let first = format!("<ul>{}</ul><a href=index1.html>« Previous</a>", items(0..3));
    let second = format!("<ul>{}</ul><a href=/>Next »</a>", items(3..5));
    assert_eq!(lines(&all_rows(&Site::pages(&[("/", &first), ("/index1.html", &second)]), &ITEM)), expected(0..5));
}
