use calamine::{Data, Reader, Xlsx};
use serde_json::{Value, json, value::RawValue};
use tabwarden_protocol::{Code, Fault};

use super::*;
use crate::{
    fixture::{Fixture, found},
    queue::{Disposition, JobEnd, Queue, Report},
};

/// A run whose jobs have these inputs and have ended so.
async fn finished(jobs: Vec<(Value, JobEnd)>) -> Fixture {
    let (inputs, endings): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
    let fixture = Fixture::new(json!({ "max_depth": 0 }), inputs);
    let mut queue = fixture.queue();
    let claims = queue.exchange(Vec::new(), endings.len()).await.unwrap().claims;
    let report = |(claim, ended)| Report {
        claim,
        disposition: Disposition::Ended(Box::new(ended)),
        hold: None,
        contact: Default::default(),
    };
    queue.exchange(claims.into_iter().zip(endings).map(report).rev().collect(), 0).await.unwrap();
    fixture
}

fn returned(json: impl ToString) -> JobEnd {
    JobEnd { result: Some(RawValue::from_string(json.to_string()).unwrap()), ..JobEnd::default() }
}

fn export(fixture: &Fixture, name: &str, columns: &[&str]) -> Result<Summary> {
    let output = Output {
        path: Some(fixture.path(name)),
        columns: columns.iter().map(|&name| name.into()).collect(),
        ..Output::default()
    }
    .checked()?;
    output.write(&fixture.store(), &fixture.run, Selection::default())
}

fn csv_of(fixture: &Fixture, columns: &[&str]) -> String {
    export(fixture, "out.csv", columns).unwrap();
    fs::read_to_string(fixture.path("out.csv")).unwrap().strip_prefix('\u{feff}').unwrap().to_owned()
}

#[tokio::test]
async fn every_shape_of_result_finds_its_rows_and_columns() {
    let link = found(json!({}));
    let fixture = finished(vec![
        (json!({ "n": 0 }), returned(json!({ "shop": "A", "items": [] }))),
        (json!({ "n": 1 }), returned(json!({ "items": [{ "shop": "x" }, { "n": 7 }], "shop": "B" }))),
        (json!({ "n": 2 }), JobEnd { found: vec![link], ..returned("{}") }),
        (json!({ "n": 3, "error": "old" }), returned(json!([1, { "a": 2 }]))),
        (json!({ "n": 4 }), returned(json!({ "error": false }))),
        (json!({ "n": 5 }), JobEnd { fault: Some(Fault::new(Code::HTTP_ERROR, "gone")), ..JobEnd::default() }),
    ])
    .await;
    let expected = "n,input.error,shop,items.shop,result.n,result,a,result.error,error\n\
                    0,,A,,,,,,\n1,,B,x,,,,,\n1,,B,,7,,,,\n3,old,,,,1,,,\n3,old,,,,,2,,\n4,,,,,,,false,\n5,,,,,,,,gone\n";
    assert_eq!(csv_of(&fixture, &[]), expected);
    assert!(csv_of(&fixture, &["shop", "shpo", "n"]).starts_with("shop,shpo,n\nA,,0\n"));
    let summary = export(&fixture, "out.csv", &["shpo"]).unwrap().to_string();
    for line in ["1 HTTP_ERROR\n    job 5: gone", "shop         50%  (3 empty)", "that no row has: shpo"] {
        assert!(summary.contains(line), "{summary}");
    }
}

#[tokio::test]
async fn a_run_has_one_shape_whatever_each_job_returned() {
    let product =
        |reviews| returned(json!({ "sku": 7, "images": [{ "src": "a" }, { "src": "b" }], "reviews": reviews }));
    let jobs = [json!([]), json!([{ "stars": 4 }])].map(|reviews| (json!({ "sku": "7" }), product(reviews)));
    let fixture = finished(jobs.into()).await;
    let table = |explode, selection| {
        let output = Output { explode, ..Output::to(&fixture.path("out.tsv")).unwrap() };
        let summary = output.write(&fixture.store(), &fixture.run, selection).unwrap().to_string();
        let text =
            fs::read_to_string(fixture.path("out.tsv")).unwrap().replace(['\u{feff}', '"'], "").replace('\t', " ");
        (text, summary.contains("--explode"))
    };
    let (all, images) = (Selection::default(), "[{src:a},{src:b}]");
    let whole = format!("sku images reviews error\n7 {images} [] \n7 {images} [{{stars:4}}] \n");
    assert_eq!(table(Explode::Sole, all), (whole.clone(), true));
    assert_eq!(table("none".into(), all), (whole.clone(), false));
    assert_eq!(table("imgaes".into(), all), (whole, true));
    assert_eq!(table("reviews".into(), all).0, format!("sku images stars error\n7 {images}  \n7 {images} 4 \n"));
    let first = Selection { limit: Some(1), ..all };
    assert_eq!(table("images".into(), first).0, "sku src reviews error\n7 a [] \n7 b [] \n");
    assert_eq!(
        table("images".into(), Selection { status: Some(JobStatus::Failed), ..all }).0,
        "sku src reviews error\n"
    );
}

#[tokio::test]
async fn text_never_becomes_a_formula_and_depth_is_no_danger() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let texts = json!(["=1", " @A1", "\t+1", "-1+1", "-1.5", "a-b"].map(|text| json!({ "-x": text })));
    let fixture =
        finished(vec![(json!({}), returned(texts)), (json!({}), returned(format!("{{\"-x\":{deep}}}")))]).await;
    assert_eq!(csv_of(&fixture, &["-x"]), format!("'-x\n'=1\n' @A1\n'\t+1\n'-1+1\n-1.5\na-b\n{deep}\n"));
}

#[tokio::test]
async fn a_workbook_keeps_each_value_as_what_it_is() {
    let result =
        r#"{"text":"=1+1","price":-2.5,"id":12345678901234567890,"ok":true,"link":"https://a.test/?q=é&r#top"}"#;
    let fixture = finished(vec![(json!({ "sku": "007" }), returned(result))]).await;
    export(&fixture, "out.xlsx", &[]).unwrap();
    let mut workbook: Xlsx<_> = calamine::open_workbook(fixture.path("out.xlsx")).unwrap();
    let sheet = workbook.worksheet_range("Results").unwrap();
    let text = |text: &str| Data::String(text.into());
    let link = text("https://a.test/?q=é&r#top");
    let expected = [
        text("007"),
        text("=1+1"),
        Data::Float(-2.5),
        text("12345678901234567890"),
        Data::Bool(true),
        link,
        Data::Empty,
    ];
    assert_eq!(sheet.rows().nth(1).unwrap(), expected);
    assert!(workbook.worksheet_formula("Results").unwrap().is_empty());
}

#[tokio::test]
async fn what_a_sheet_cannot_hold_is_refused_and_the_old_file_stays() {
    let fixture = finished(vec![(json!({}), returned(json!({ "body": "🙂".repeat(16_384) })))]).await;
    fs::write(fixture.path("out.xlsx"), "old").unwrap();
    let error = export(&fixture, "out.xlsx", &[]).err().unwrap().to_string();
    assert!(error.contains("`body` of job 0 is longer") && error.contains("export to .csv"), "{error}");
    assert_eq!(fs::read_to_string(fixture.path("out.xlsx")).unwrap(), "old");
    assert_eq!(fs::read_dir(fixture.path("")).unwrap().count(), 3, "a draft was left behind");
}
