//! Which value of a record is a field's.

use super::*;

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
fn a_missing_value_is_empty_and_not_its_neighbour() {
    let card = |name: &str, lines: &str| {
        format!("<article><h3><span class=avatar>AB</span> {name}</h3>{lines}<p>Updated <time>today</time></article>")
    };
    let cards = [card("Ash", "<p>Tall"), card("Box", ""), card("Elm", "<p>Rare now")].concat();
    assert_eq!(lines(&rows(&page(&cards), &["name=Ash", "about=Tall"])), ["Ash|Tall", "Box|", "Elm|Rare now"]);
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

#[test]
fn of_two_places_with_the_examples_value_the_one_of_its_name_is_read() {
    let table = "<table><tr><th>Topic<th>Replies<th>Views<tr><td>Mug<td>0<td>0<tr><td>Pot<td>2<td>7</table>";
    let card =
        |name, replies, views| format!("<li><b>{name}</b> <i class=replies>{replies}</i> <i class=views>{views}</i>");
    for html in [table.to_owned(), card("Mug", 0, 0) + &card("Pot", 2, 7)] {
        let (case, site) = (Case::new(), page(&html));
        assert_contains(new(&case, &site, &["topic=Mug", "views=0"], &[]).expect_code(0).stderr, "several places");
        assert_eq!(lines(&run_made(&case, &site, &[])), ["Mug|0", "Pot|7"]);
        assert_eq!(lines(&rows(&site, &["topic=Mug", "views=0", "answers=0"])), ["Mug|0|0", "Pot|7|2"]);
        assert_contains(new(&case, &site, &["topic=Mug", "count=0"], &[]).expect_code(2).stderr, "count=7");
    }
}

#[test]
fn hidden_cells_under_a_span_move_no_column() {
    let table = "<table><tr><td rowspan=2>Tea<td>Assam<td>4<tr><td style='display: none'>Tea<td>Sencha<td>6<tr><td>Coffee<td>Java<td>5</table>";
    assert_eq!(lines(&rows(&page(table), &["name=Assam", "price=4"])), ["Assam|4", "Sencha|6", "Java|5"]);
}

#[test]
fn a_badge_is_left_out_of_a_value_aloud_and_a_second_example_takes_it_in() {
    let site =
        page("<table><tr><td><b>Mug</b><td>4<tr><td><b>Pot</b> <span style='background: red'>New</span><td>6</table>");
    let case = Case::new();
    let said = new(&case, &site, &["name=Mug", "price=4"], &[]).expect_code(0).stderr;
    assert_contains(said, "In row 2, name is read as \"Pot\", and could be \"Pot New\"");
    assert_eq!(lines(&run_made(&case, &site, &[])), ["Mug|4", "Pot|6"]);
    assert_eq!(lines(&rows(&site, &["name=Mug", "price=4", "name=Pot New"])), ["Mug|4", "Pot New|6"]);
}

#[test]
fn a_word_for_no_value_and_hidden_text_within_a_value_bring_no_question() {
    let site = page(
        "<li><p>Tea <span hidden>and more</span><b>pot</b><p>555 01</li><li><p>Mug<p>None</li><li><p>Jug<p>555 02</li>",
    );
    assert_eq!(lines(&rows(&site, &["name=Tea pot", "phone=555 01"])), ["Tea pot|555 01", "Mug|None", "Jug|555 02"]);
}

#[test]
fn a_class_that_begins_as_a_state_does_may_be_a_name() {
    let post =
        |name: &str, category: &str| format!("<article><h2>{name}</h2>{category}<p class=tag-list>misc</article>");
    let posts =
        [post("Ash", "<p class=category-list>Trees"), post("Box", ""), post("Cod", "<p class=category-list>Fish")];
    assert_eq!(lines(&rows(&page(&posts.concat()), &["name=Ash", "kind=Trees"])), ["Ash|Trees", "Box|", "Cod|Fish"]);
}

/// The rows of a list whose records are a name, and then one of `rests`.
fn read(rests: [&str; 3], example: &str) -> Vec<String> {
    let records =
        ["Ash", "Box", "Elm"].iter().zip(rests).map(|(name, rest)| format!("<article><h3>{name}</h3>{rest}</article>"));
    let found = rows(&page(&String::from_iter(records)), &["name=Ash", &format!("value={example}")]);
    lines(&found).iter().map(|line| line["Ash|".len()..].to_owned()).collect()
}

#[test]
fn a_value_goes_by_the_words_and_names_around_it() {
    let dates = [
        "<p>Opened: <time>May 1</time><p>Closed: <time>May 2</time>",
        "<p>Closed: <time>May 3</time>",
        "<p>Opened: <time>May 4</time>",
    ];
    assert_eq!(read(dates, "May 1"), ["May 1", "", "May 4"]);
    let sizes = ["<p><b>3</b> beds<p><b>90</b> sqm", "<p><b>30</b> sqm", "<p><b>1</b> bed<p><b>45</b> sqm"];
    assert_eq!(read(sizes, "3"), ["3", "", "1"]);
    let tags = "<p class=tags><a>old</a></p>";
    let kinds = [
        format!("<p class=kinds><a>Tree</a></p>{tags}"),
        tags.into(),
        format!("<p class=kinds><a>Oak</a> <a>Wood</a></p>{tags}"),
    ];
    assert_eq!(read(kinds.each_ref().map(String::as_str), "Tree"), ["Tree", "", "Oak Wood"]);
    let parts = ["<p>Acme · Leeds · today", "<p>Hooli · today", "<p>Globex · York · Monday"];
    assert_eq!(read(parts, "Leeds"), ["Leeds", "", "York"]);
}

#[test]
fn a_value_is_read_as_a_person_reads_it() {
    assert_eq!(read(["<p>$12<sup>99</sup>", "<p>$5<sup>00</sup>", "<p>$7"], "$12.99"), ["$12.99", "$5.00", "$7"]);
    assert_eq!(read(["<p>845 views", "<p>1.2k views", "<p>3 views"], "845"), ["845", "1.2k", "3"]);
    let marked = ["<p>Tall", "<p>Low<sup><a>[1]</a></sup>", "<p>Rare <a href=/elm>Read more »</a>"];
    assert_eq!(read(marked, "Tall"), ["Tall", "Low", "Rare"]);
    assert_eq!(read([marked[1], marked[0], marked[0]], "Low[1]"), ["Low[1]", "Tall", "Tall"]);
    let tagged = ["<p>May 1 <a>tea</a>", "<p>May 2 <a>tea</a>, <a>jam</a>", "<p>May 3"];
    assert_eq!(read(tagged, "May 1"), ["May 1", "May 2", "May 3"]);
    let styled = ["<style>p { text-transform: uppercase }</style><p>May 1", "<p>June 2", "<p>July 3"];
    assert_eq!(read(styled, "MAY 1"), ["MAY 1", "JUNE 2", "JULY 3"]);
    assert_eq!(read(styled, "May 1"), ["May 1", "June 2", "July 3"]);
}

#[test]
fn a_picture_that_is_not_loaded_yet_gives_its_own_address() {
    let site = page("<li><b>Ash</b><img src=/ash.png><li><b>Box</b><img src=/wait.gif data-src=/box.png>");
    let found = rows(&site, &["name=Ash", &format!("picture={}", site.url("/ash.png"))]);
    assert_eq!(found[1]["picture"], site.url("/box.png"));
}

#[test]
fn two_prices_in_one_value_are_told_and_a_label_within_a_title_is_asked_about() {
    let site = page("<li><p><b>Mug</b><p>$4.00<li><p><b>Pot</b><p>$6.00 $5.00<li><p><b>Jug</b><p>$1,200.00");
    let said = new(&Case::new(), &site, &["name=Mug", "price=$4.00"], &[]).stderr;
    assert!(said.contains("another kind") && said.contains("$6.00 $5.00") && !said.contains("1,200"), "{said}");
    let site = page("<li><h3><b>Mug</b></h3><i>4</i><li><h3><b><span class=flag>New</span>Pot</b></h3><i>6</i>");
    assert_contains(new(&Case::new(), &site, &["name=Mug", "price=4"], &[]).expect_code(2).stderr, "name=Pot");
}

#[test]
fn a_number_is_not_joined_to_its_neighbour_or_taken_from_other_words() {
    let counts = |first: &str, second: &str| format!("<p class=counts><span>{first}</span><span>{second}</span>");
    let both = [counts("", "<i>2</i>"), counts("<i>1</i>", "<i>8</i>"), counts("<i>1</i>", "")];
    assert_eq!(read(both.each_ref().map(String::as_str), "2"), ["2", "8", ""]);
    let links = ["<p><a>1 hour</a> <a>3 comments</a>", "<p><a>5 hours</a>", "<p><a>2 hours</a> <a>1 comment</a>"];
    assert_eq!(read(links, "3"), ["3", "", "1"]);
}

#[test]
fn labels_ranks_brackets_and_highlights_bring_no_question() {
    let lines = ["<p><b>Town</b> York<p><b>Value</b> 50", "<p><b>Value</b> 60", "<p><b>Value</b> 70<p><b>Day</b> 1"];
    assert_eq!(read(lines, "50"), ["50", "60", "70"]);
    assert_eq!(read(["<p>1. Tall", "<p>2. Low", "<p>10. Rare"], "Tall"), ["Tall", "Low", "Rare"]);
    assert_eq!(read(["<p>(York)", "<p>(Leeds (north))", "<p>(Hull)"], "York"), ["York", "Leeds (north)", "Hull"]);
    assert_eq!(
        read(["<p>Tall", "<p>Low <span class=term>tree</span>", "<p>Rare"], "Tall"),
        ["Tall", "Low tree", "Rare"]
    );
}

#[test]
fn a_price_that_is_only_greyed_is_not_the_price() {
    let price =
        |label: &str, amount: &str| format!("<span class=price-label>{label}</span><span class=price>{amount}</span>");
    let sale =
        |amount| format!("<p>{}<p class=old-price>{}", price("Special Price", amount), price("Regular Price", "$9.00"));
    let site = page(&format!(
        "<li><b>Mug</b>{}<li><b>Pot</b><p><span class=price>$6.00</span><li><b>Jug</b>{}",
        sale("$4.00"),
        sale("$3.00")
    ));
    for example in [["name=Mug", "price=$4.00"], ["name=Pot", "price=$6.00"]] {
        assert_eq!(lines(&rows(&site, &example)), ["Mug|$4.00", "Pot|$6.00", "Jug|$3.00"]);
    }
}

#[test]
fn a_place_that_holds_another_kind_in_a_longer_record_is_asked_about() {
    let site = page(
        "<article><h3>Ash</h3><p>2012<p>Petrol</article><article><h3>Box</h3><p>2014<p>1.6L<p>Diesel<p>2 owners</article>",
    );
    new(&Case::new(), &site, &["name=Ash", "fuel=Petrol"], &[]).expect_code(2);
}
