//! What the error for a selector that matches nothing suggests.

use crate::harness::{Case, Site};

#[test]
fn the_nearest_things_that_the_page_has_are_named() {
    let site = Site::pages(&[(
        "/",
        "<ul class=products><li class=product-card data-kind=lamp><span class=price-now>1</span></ul><a href=/>Sign in</a>
        <button>Add to basket</button><label>E-mail address <input></label><p id=total>Grand total</p>",
    )]);
    let cases = [
        ("page.locator('.prodct-card .price-now').textContent()", ".product-card .price-now (1 element)"),
        ("page.locator('.product-card').locator('.price').waitFor()", ".price-now (1 element)"),
        ("page.locator('[data-kind=lamps]').click()", "[data-kind=\"lamp\"] (1 element)"),
        ("page.locator('table > .price-now').click()", ".price-now (1 element)"),
        ("page.getByRole('button', { name: 'Sign in' }).click()", "getByRole('link', { name: 'Sign in' })"),
        ("page.getByRole('button', { name: 'Add to cart' }).click()", "getByRole('button', { name: 'Add to basket' })"),
        ("page.getByLabel('Email').fill('a')", "getByLabel('E-mail address')"),
        ("expect(page.getByText('Grand totals')).toBeVisible({ timeout: 100 })", "getByText('Grand total')"),
        ("page.$eval('.total', it => 1)", "#total (1 element)"),
        ("$extractList('.product-cards', { a: 'span' })", ".product-card (1 element)"),
        ("page.locator('.zebra').click()", ""),
    ];
    let calls = cases.map(|(call, _)| format!("() => {call}")).join(",");
    let script = format!(
        "await page.title(); page.setDefaultTimeout(300); const said = [];
        for (const call of [{calls}]) await call().catch(error => said.push(/The page has: ([^;\\n]*)/.exec(error.message)?.[1] ?? ''));
        return said"
    );
    assert_eq!(
        Case::new().result(&script, &["--url", &site.origin]),
        serde_json::json!(cases.map(|(_, expected)| expected))
    );
}
