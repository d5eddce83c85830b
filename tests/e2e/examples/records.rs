//! What is a record of the list, and what is not.

use super::*;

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
fn a_lead_is_a_record_and_headings_and_totals_are_none() {
    let each = |from, record: fn(usize) -> String| String::from_iter((from..4).map(record));
    let lead = "<aside id=top><article><h2><a>Item 0</a></h2><i class=cost>0.50</i></article></aside>";
    let bold = |first: &str, second: &str| format!("<tr><td><b>{first}</b><td><b>{second}</b>");
    let (head, total) = (bold("Name", "Price"), bold("Total", "8.00"));
    let columns = "<div role=row><p role=columnheader>Name<p role=columnheader>Price</div>";
    for html in [
        format!("{lead}<ol>{}</ol>", each(1, |n| format!("<li><h2><a>Item {n}</a></h2><p><i class=cost>{n}.50</i>"))),
        format!(
            "<table>{}</table>",
            each(0, |n| format!("<tr><td>{}<td><tr><td>{n}.50<td>Item {n}", ["May", "June", "July", "August"][n]))
        ),
        format!("<table>{head}{}{total}</table>", each(0, |n| format!("<tr><td>Item {n}<td>{n}.50"))),
        format!("<div>{columns}{}</div>", each(0, |n| format!("<div role=row><p>Item {n}<p>{n}.50</div>"))),
        format!(
            "<div>{columns}{}</div>",
            each(0, |n| format!("<div role=row><p class=a>Item {n}<p class=b>{n}.50</div>"))
        ),
        each(0, |n| format!("<{0} class=item><b>Item {n}</b><i>{n}.50</i></{0}>", ["a", "div"][n % 2])),
        each(0, |n| format!("<li><{0}>Item {n}</{0}> <i>{n}.50</i></li>", ["span", "a"][n % 2])),
    ] {
        assert_eq!(lines(&rows(&page(&html), &ITEM)), expected(0..4), "{html}");
    }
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
fn a_line_of_a_grid_is_kept_though_its_records_lack_a_value() {
    let cost = |n: usize| if n < 3 { format!("<i>{n}.50</i>") } else { String::new() };
    let cell = |n| format!("<div class=col-4><b>Item {n}</b> {}</div>", cost(n));
    let grid = [0..3, 3..6].map(|line| format!("<div class=row>{}</div>", String::from_iter(line.map(cell)))).concat();
    let all = [expected(0..3), Vec::from_iter((3..6).map(|n| format!("Item {n}|")))].concat();
    assert_eq!(lines(&rows(&page(&grid), &ITEM)), all);
}

#[test]
fn a_table_with_its_columns_in_another_order_is_read_by_their_headings() {
    let site = page(
        "<table><tr><th>Name<th>Town<th>Owner<tr><td>Mug<td>Leeds<td>Acme<tr><td>Pot<td>York<td>Globex</table>
        <table><tr><th>Name<th>Owner<th>Town<tr><td>Jug<td>Hooli<td>Derby</table>",
    );
    let found = rows(&site, &["name=Mug", "town=Leeds", "name=Jug", "town=Derby"]);
    assert_eq!(lines(&found), ["Mug|Leeds", "Pot|York", "Jug|Derby"]);
}

#[test]
fn the_label_of_a_group_is_a_field_of_each_of_its_records() {
    let site = page(
        "<ul><li><span>May</span><ul><li><a>Ash</a><li><a>Box</a></ul><li><span>June</span><ul><li><a>Elm</a></ul></ul>",
    );
    assert_eq!(lines(&rows(&site, &["title=Ash", "month=May"])), ["Ash|May", "Box|May", "Elm|June"]);
    assert_eq!(lines(&rows(&site, &["title=Elm", "month=June"])), ["Ash|May", "Box|May", "Elm|June"]);
}

#[test]
fn a_lead_in_other_markup_is_told() {
    let story = |n| format!("<article><h3><a>Story {n}</a></h3><p class=byline>Writer {n}</p></article>");
    let lead = "<div><h1><a>Big news</a></h1><p class=byline>Editor</p></div>";
    let site = page(&format!("{lead}<div>{}</div>", String::from_iter((0..3).map(story))));
    assert_contains(new(&Case::new(), &site, &["title=Story 1", "by=Writer 1"], &[]).expect_code(0).stderr, "Big news");
}

#[test]
fn the_parts_of_a_record_are_no_records() {
    let each = |record: fn(usize) -> String| String::from_iter((0..4).map(record));
    let fields = each(|n| {
        format!("<div class=row><p class='field title'><a>Item {n}</a><p class='field day'><i>May {n}</i></div>")
    });
    let labels = each(|n| {
        format!(
            "<div class=topic><p>{}<a>Item {n}</a></p><i>x</i></div>",
            if n == 2 { "<a class=label>Solved</a>" } else { "" }
        )
    });
    let names = Vec::from_iter((0..4).map(|n| format!("Item {n}")));
    assert_eq!(lines(&rows(&page(&fields), &["name=Item 1"])), names);
    assert_eq!(lines(&rows(&page(&labels), &["name=Item 1"])).len(), 4);
    let details = each(|n| {
        format!("<article><h2>Item {n}</h2><ul><li>{n}.50<li>Easy{}</ul></article>", "<li>Vegan".repeat(n % 2))
    });
    assert_eq!(lines(&rows(&page(&details), &ITEM)), expected(0..4));
}

#[test]
fn posts_that_share_a_day_are_all_read() {
    let post = |title: &str| format!("<div class=post><h3>{title}</h3><p>Words</div>");
    let day = |date: &str, posts: String| format!("<div class=day><h2>{date}</h2><div class=posts>{posts}</div></div>");
    let site = page(&(day("May 3", post("Ash")) + &day("May 2", post("Box") + &post("Elm"))));
    assert_eq!(lines(&rows(&site, &["title=Ash", "date=May 3"])), ["Ash|May 3", "Box|May 2", "Elm|May 2"]);
}
